package s3

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"example.com/garnish/connector"
	"example.com/garnish/internal/base/s3url"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/amazon"
	_ "example.com/garnish/internal/testkit/awstest"
)

func refuse(status int, code string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
		w.WriteHeader(status)
		fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
	}
}

func TestFailuresAreOutagesOnlyIfTheyMayPass(t *testing.T) {
	usual := amazon.StallTimeout
	defer func() { amazon.StallTimeout = usual }()
	hang := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	promise := func(w http.ResponseWriter) {
		w.Header().Set("Content-Length", "5")
		_ = http.NewResponseController(w).Flush()
	}
	for _, c := range []struct {
		want           string
		outage, stalls bool
		serve          http.HandlerFunc
	}{
		{want: "SlowDown", outage: true, serve: refuse(http.StatusServiceUnavailable, "SlowDown")},
		{want: "RequestTimeout", outage: true, serve: refuse(http.StatusBadRequest, "RequestTimeout")},
		{want: "timeout", outage: true, stalls: true, serve: hang},
		{want: "broke off", outage: true, stalls: true, serve: func(w http.ResponseWriter, r *http.Request) { promise(w); hang(w, r) }},
		{want: "broke off", outage: true, serve: func(w http.ResponseWriter, _ *http.Request) { promise(w) }},
		{want: "check the AWS credentials", serve: refuse(http.StatusForbidden, "SignatureDoesNotMatch")},
		{want: "InvalidObjectState", serve: refuse(http.StatusForbidden, "InvalidObjectState")},
		{want: "set s3: {region: eu-west-1}", serve: refuse(http.StatusMovedPermanently, "PermanentRedirect")},
	} {
		amazon.StallTimeout = usual
		if c.stalls {
			amazon.StallTimeout = 100 * time.Millisecond
		}
		server := httptest.NewServer(c.serve)
		client, err := New(config.S3{Endpoint: server.URL})
		if err != nil {
			t.Fatal(err)
		}
		_, err = io.ReadAll(client.Open(t.Context(), Object{URL: s3url.URL{Bucket: "b", Key: "k"}, Size: 5}))
		server.Close()
		_, outage := errors.AsType[*connector.OutageError](err)
		said := c.stalls || strings.Contains(fmt.Sprint(err), c.want) // on a busy machine, either wait may be the one that ends
		if outage != c.outage || !said || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("got %v (an outage: %t), want %q", err, outage, c.want)
		}
	}
}
