package kafka_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/garnish/internal/config"
)

// gatedBroker has a topic "t", and takes the logins of a mechanism that judge gives an answer to.
func gatedBroker(t *testing.T, mechanism string, judge func(login []byte) (answer []byte, ok bool)) []string {
	t.Helper()
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "t"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(broker.Close)
	broker.ControlKey(kmsg.SASLHandshake.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		broker.KeepControl()
		response := request.ResponseKind().(*kmsg.SASLHandshakeResponse)
		if request.(*kmsg.SASLHandshakeRequest).Mechanism != mechanism {
			response.ErrorCode = kerr.UnsupportedSaslMechanism.Code
		}
		return response, nil, true
	})
	broker.ControlKey(kmsg.SASLAuthenticate.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		broker.KeepControl()
		response := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		answer, ok := judge(request.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes)
		response.SASLAuthBytes = answer
		if !ok {
			response.ErrorCode = kerr.SaslAuthenticationFailed.Code
		}
		return response, nil, true
	})
	return broker.ListenAddrs()
}

// expectLogin wants a final error with a text or, if that is empty, success.
func expectLogin(t *testing.T, brokers []string, login config.SASL, want string) {
	t.Helper()
	_, err := connect(t, &config.Kafka{Brokers: brokers, SASL: &login}).Describe(t.Context(), "t")
	refused := err != nil && !isOutage(err) && strings.Contains(err.Error(), want)
	if want == "" && err != nil || want != "" && !refused {
		t.Errorf("got %v (outage: %t), want %q", err, isOutage(err), want)
	}
}

func TestExtensionsGoWithTheToken(t *testing.T) {
	brokers := gatedBroker(t, "OAUTHBEARER", func(login []byte) ([]byte, bool) {
		return nil, string(login) == "n,,\x01auth=Bearer abc\x01identityPoolId=pool-1\x01logicalCluster=lkc-1\x01\x01"
	})
	login := config.SASL{Mechanism: "oauthbearer", Token: "abc"}
	expectLogin(t, brokers, login, "refused the login")
	login.Extensions = map[string]string{"logicalCluster": "lkc-1", "identityPoolId": "pool-1"}
	expectLogin(t, brokers, login, "")
}

// confineAWS gives the SDK these keys, and nowhere else to look but a server on loopback.
func confineAWS(t *testing.T, keys aws.Credentials) {
	t.Helper()
	endpoint := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(endpoint.Close)
	absent := filepath.Join(t.TempDir(), "absent")
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": keys.AccessKeyID, "AWS_SECRET_ACCESS_KEY": keys.SecretAccessKey, "AWS_SESSION_TOKEN": keys.SessionToken,
		"AWS_REGION": "eu-west-1", "AWS_DEFAULT_REGION": "", "AWS_PROFILE": "", "AWS_DEFAULT_PROFILE": "",
		"AWS_CONFIG_FILE": absent, "AWS_SHARED_CREDENTIALS_FILE": absent,
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ENDPOINT_URL": endpoint.URL,
	} {
		t.Setenv(name, value)
	}
}

func TestIAMLoginIsSignedWithTheSDKsCredentials(t *testing.T) {
	keys := aws.Credentials{AccessKeyID: "TESTKEY", SecretAccessKey: "test-secret", SessionToken: "test session/+"}
	// The SDK's own signer stands in for MSK, which signs the same request and compares.
	brokers := gatedBroker(t, "AWS_MSK_IAM", func(login []byte) ([]byte, bool) {
		const emptyBodyHash = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
		var said map[string]string
		if json.Unmarshal(login, &said) != nil {
			return nil, false
		}
		at, _ := time.Parse("20060102T150405Z", said["x-amz-date"]) // a wrong time gives a wrong signature
		request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "https://127.0.0.1/?Action=kafka-cluster:Connect&X-Amz-Expires=900", nil)
		signed, _, err := v4.NewSigner().PresignHTTP(t.Context(), keys, request, emptyBodyHash, "kafka-cluster", "eu-west-1", at)
		return []byte(`{"version":"2020_10_22"}`), err == nil && strings.HasSuffix(signed, "X-Amz-Signature="+said["x-amz-signature"])
	})
	login := config.SASL{Mechanism: "aws_msk_iam"}
	confineAWS(t, keys)
	expectLogin(t, brokers, login, "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
	expectLogin(t, brokers, login, "refused the login")
	t.Setenv("AWS_REGION", "")
	expectLogin(t, brokers, login, "AWS_REGION")
}
