// Package redis sets keys of a Redis or Valkey server to events, and reads them as rows.
package redis

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"example.com/garnish/connector"
)

const (
	stallTimeout   = 30 * time.Second
	maxConnections = 256
)

// passing are the beginnings of the server's errors that time or its operator may mend.
var passing = []string{"LOADING", "BUSY", "OOM", "READONLY", "MASTERDOWN", "NOREPLICAS", "MISCONF", "TRYAGAIN", "max number of clients"}

// The client would write to standard error what it also returns.
var silence = sync.OnceFunc(logging.Disable)

type server struct{ client *redis.Client }

// newServer connects to nothing. Its error does not quote the URL, which may hold a password.
func newServer(url string) (server, error) {
	options, err := redis.ParseURL(url)
	if err != nil {
		return server{}, errors.New("redis.url is not of the form redis://[USER:PASSWORD@]HOST[:PORT][/DATABASE]; in a password, write / as %2F, ? as %3F, # as %23, @ as %40 and % as %25")
	}
	silence()
	options.MaxRetries = -1 // the engine does that
	options.DialerRetries = 1
	options.ContextTimeoutEnabled = true
	options.ReadTimeout = stallTimeout
	options.PoolSize = maxConnections
	options.DisableIdentity = true
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	return server{redis.NewClient(options)}, nil
}

// Probe implements connector.Prober.
func (s server) Probe(ctx context.Context) error { return explain(ctx, s.client.Ping(ctx).Err()) }

// Close closes all connections.
func (s server) Close() error { return s.client.Close() }

// explain tells outages from the errors that end a run.
func explain(ctx context.Context, err error) error {
	_, answered := errors.AsType[redis.Error](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	hasPrefix := func(prefix string) bool { return redis.HasErrorPrefix(err, prefix) }
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case untrusted, notTLS:
		return err
	case !answered, slices.ContainsFunc(passing, hasPrefix):
		return &connector.OutageError{Err: err}
	case hasPrefix("MOVED"), hasPrefix("CROSSSLOT"):
		return fmt.Errorf("the server is part of a Redis Cluster, which is not supported; use one that has all the keys (%w)", err)
	case hasPrefix("NOAUTH"), hasPrefix("WRONGPASS"):
		return fmt.Errorf("%w; check the user and password in redis.url", err)
	}
	return err
}
