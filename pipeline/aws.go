package pipeline

// S3 says where the buckets of s3:// URLs are. Credentials come from the AWS SDK's usual chain.
type S3 struct {
	Endpoint string `setting:"endpoint" doc:"The URL of a provider other than Amazon. Default: AWS_ENDPOINT_URL_S3 or AWS_ENDPOINT_URL, else Amazon's."`
	Region   string `setting:"region" doc:"The region of the buckets. Default: AWS_REGION or the profile's, else us-east-1."`
}

// Kinesis is a stream of Amazon Kinesis. Credentials come from the AWS SDK's usual chain.
type Kinesis struct {
	Stream   string `setting:"stream" is:"required" doc:"The stream's name, or its ARN."`
	Region   string `setting:"region" doc:"The stream's region. Default: that of the ARN, else AWS_REGION or the profile's."`
	Endpoint string `setting:"endpoint" doc:"The URL of a provider other than Amazon. Default: AWS_ENDPOINT_URL_KINESIS or AWS_ENDPOINT_URL, else Amazon's."`
}
