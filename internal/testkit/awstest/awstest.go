// Package awstest keeps the AWS SDK of a test, and of the programs that it starts, on loopback.
package awstest

import (
	"crypto/rand"
	"os"
	"strings"
	"testing"
)

// The keys that the servers of scripts/aws.sh know.
const (
	AccessKey = "garnish-test"
	SecretKey = "garnish-test-secret"
)

// Region is that of every test.
const Region = "us-east-1"

// nowhere is an endpoint that refuses connections.
const nowhere = "http://127.0.0.1:1"

// marker tells a test binary that a test has started it, and may have changed Env on purpose.
const marker = "GARNISH_TEST_AWS_ENV"

// Env returns the variables that give the SDK the test's keys and no others, turn off its
// look-up of instance metadata, and send S3 and Kinesis to the servers of scripts/aws.sh.
// A service that has no server there is sent to a closed port.
func Env() map[string]string {
	return map[string]string{
		marker:                        "1",
		"AWS_ACCESS_KEY_ID":           AccessKey,
		"AWS_SECRET_ACCESS_KEY":       SecretKey,
		"AWS_SESSION_TOKEN":           "",
		"AWS_PROFILE":                 "",
		"AWS_REGION":                  Region,
		"AWS_CONFIG_FILE":             os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_EC2_METADATA_DISABLED":   "true",
		"AWS_ENDPOINT_URL":            nowhere,
		"AWS_ENDPOINT_URL_S3":         os.Getenv("GARNISH_TEST_S3"),
		"AWS_ENDPOINT_URL_KINESIS":    os.Getenv("GARNISH_TEST_KINESIS"),
	}
}

// Every test binary that imports this package has Env, and so have its children. That
// is done here, since t.Setenv is not for parallel tests, and no test may go without it.
func init() {
	if os.Getenv(marker) != "" {
		return
	}
	for name, value := range Env() {
		os.Setenv(name, value)
	}
}

// S3 returns the endpoint of the S3 server of scripts/aws.sh.
func S3(t testing.TB) string { return endpoint(t, "GARNISH_TEST_S3") }

// Kinesis returns the endpoint of the Kinesis server of scripts/aws.sh.
func Kinesis(t testing.TB) string { return endpoint(t, "GARNISH_TEST_KINESIS") }

// Folder returns a new and empty s3://BUCKET/PREFIX on that S3 server, with no slash at its end.
func Folder(t testing.TB) string {
	S3(t)
	return "s3://garnish/" + strings.ToLower(rand.Text())
}

func endpoint(t testing.TB, variable string) string {
	t.Helper()
	address := os.Getenv(variable)
	if address == "" {
		t.Fatalf(`%s is not set; run eval "$(scripts/aws.sh start)"`, variable)
	}
	return address
}
