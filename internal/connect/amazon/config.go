// Package amazon has what the clients of Amazon's services share: credentials,
// timeouts, and which failures are outages.
package amazon

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go/logging"
)

const (
	connectTimeout  = 10 * time.Second
	idleConnections = 64
	// The SDK gets over a hiccup. Anything longer is an outage, which the engine reports and waits out.
	maxAttempts = 3
	maxBackoff  = 200 * time.Millisecond
)

// DefaultRegion is for services that need a region only in order to sign.
const DefaultRegion = "us-east-1"

// StallTimeout is how long a connection may move no bytes. Only tests change it.
var StallTimeout = 30 * time.Second

// Load reads the SDK's usual settings, and connects to nothing. The region, if there is
// one, comes before theirs.
func Load(region string) (aws.Config, error) {
	cfg, err := config.LoadDefaultConfig(context.Background(),
		config.WithRegion(region),
		config.WithLogger(logging.Nop{}),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTransportOptions(setTimeouts)),
		config.WithRetryer(newRetryer),
	)
	if err != nil {
		return aws.Config{}, fmt.Errorf("the AWS settings cannot be read: %w", err)
	}
	cfg.Credentials = &credentials{chain: cfg.Credentials}
	return cfg, nil
}

func newRetryer() aws.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts = maxAttempts
		o.MaxBackoff = maxBackoff
		o.RateLimiter = ratelimit.None
		o.Retryables = append([]retry.IsErrorRetryable{retry.IsErrorRetryableFunc(notAfterTimeout)}, o.Retryables...)
	})
}

// notAfterTimeout keeps the SDK from sitting through one timeout after another.
func notAfterTimeout(err error) aws.Ternary {
	if isTimeout(err) {
		return aws.FalseTernary
	}
	return aws.UnknownTernary
}

func setTimeouts(transport *http.Transport) {
	stall := StallTimeout
	dialer := net.Dialer{Timeout: connectTimeout}
	transport.MaxIdleConnsPerHost = idleConnections
	transport.IdleConnTimeout = stall / 2
	transport.DisableCompression = true // an object is wanted as it is stored
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dialer.DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return watchedConn{Conn: conn, stall: stall}, nil
	}
}

// watchedConn fails once it has waited too long. Each call moves both deadlines, since
// a read for the reply is under way for as long as a request is being sent.
type watchedConn struct {
	net.Conn
	stall time.Duration
}

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.stall)) // if that fails, so does the read
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.stall)) // if that fails, so does the write
	return c.Conn.Write(p)
}

// credentials tells a set-up without credentials from a failure to renew them.
type credentials struct {
	chain aws.CredentialsProvider // which keeps them until they expire
	found atomic.Bool
}

func (c *credentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	keys, err := c.chain.Retrieve(ctx)
	if err != nil {
		return keys, &credentialsError{cause: err, renewing: c.found.Load()}
	}
	c.found.Store(true)
	return keys, nil
}
