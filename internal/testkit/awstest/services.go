package awstest

import (
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/kinesis"
	"github.com/aws/aws-sdk-go-v2/service/kinesis/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"example.com/garnish/internal/base/s3url"
	"example.com/garnish/internal/connect/amazon"
)

var settings = sync.OnceValues(func() (aws.Config, error) { return amazon.Load("") })

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func s3Client(t testing.TB) *s3.Client {
	return s3.NewFromConfig(must(settings())(t), func(o *s3.Options) {
		o.BaseEndpoint = new(S3(t))
		o.UsePathStyle = true
	})
}

// Put writes an object, or a folder's marker, on the S3 server.
func Put(t testing.TB, url, content string) {
	t.Helper()
	at := must(s3url.Parse(url + "x"))(t)
	at.Key = strings.TrimSuffix(at.Key, "x")
	must(s3Client(t).PutObject(t.Context(), &s3.PutObjectInput{Bucket: &at.Bucket, Key: &at.Key, Body: strings.NewReader(content)}))(t)
}

// Delete removes an object from the S3 server.
func Delete(t testing.TB, url string) {
	t.Helper()
	at := must(s3url.Parse(url))(t)
	must(s3Client(t).DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: &at.Bucket, Key: &at.Key}))(t)
}

func kinesisClient(t testing.TB) *kinesis.Client {
	return kinesis.NewFromConfig(must(settings())(t), func(o *kinesis.Options) { o.BaseEndpoint = new(Kinesis(t)) })
}

// CreateStream makes one on the Kinesis server.
func CreateStream(t testing.TB, name string, shards int32) {
	t.Helper()
	must(kinesisClient(t).CreateStream(t.Context(), &kinesis.CreateStreamInput{StreamName: &name, ShardCount: &shards}))(t)
}

// Record is one for a stream.
type Record struct{ Key, Data string }

// PutRecords adds up to 500 records to a stream on the Kinesis server.
func PutRecords(t testing.TB, stream string, records ...Record) {
	t.Helper()
	input := &kinesis.PutRecordsInput{StreamName: &stream}
	for _, r := range records {
		input.Records = append(input.Records, types.PutRecordsRequestEntry{PartitionKey: &r.Key, Data: []byte(r.Data)})
	}
	must(kinesisClient(t).PutRecords(t.Context(), input))(t)
}
