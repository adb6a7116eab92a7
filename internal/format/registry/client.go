// Package registry reads and writes records that name their schema in a Schema
// Registry: Avro, Protobuf and JSON.
package registry

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"example.com/garnish/connector"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
)

const (
	requestTimeout = 15 * time.Second
	// A schema and all that it refers to stay within these bounds.
	maxReferences  = 1000
	maxSchemaBytes = 16 << 20
)

// client asks a registry until it answers. Whatever is not an answer about the
// schema itself is a *event.FatalError, since no record is to blame for it.
type client struct {
	// nodes has a client per URL, which starts there and goes on to the others. It
	// does that only if a node cannot be reached, so any other outage moves turn on.
	nodes []*sr.Client
	turn  atomic.Uint32

	name  string // holds no secret
	user  string
	retry wait.Policy
	log   *slog.Logger
}

func newClient(cfg *config.Registry, policy wait.Policy, log *slog.Logger) (*client, error) {
	c := &client{user: cfg.User, retry: policy, log: log}
	password := cfg.Password
	var addresses, hosts []string
	for text := range strings.SplitSeq(cfg.URL, ",") {
		address, err := url.Parse(strings.TrimSpace(text))
		if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
			return nil, errors.New("the registry's url must look like http://HOST:8081 or https://HOST")
		}
		if c.user == "" && address.User != nil {
			c.user = address.User.Username()
			password, _ = address.User.Password()
		}
		address.User = nil
		addresses = append(addresses, strings.TrimSuffix(address.String(), "/"))
		hosts = append(hosts, address.Host)
	}
	c.name = "the schema registry at " + strings.Join(hosts, ", ")
	options := []sr.ClientOpt{sr.UserAgent("garnish"), sr.HTTPClient(&http.Client{Timeout: requestTimeout})}
	if c.user != "" {
		options = append(options, sr.BasicAuth(c.user, password))
	}
	for i := range addresses {
		node, err := sr.NewClient(append(slices.Clip(options), sr.URLs(slices.Concat(addresses[i:], addresses[:i])...))...)
		if err != nil {
			return nil, err
		}
		c.nodes = append(c.nodes, node)
	}
	return c, nil
}

func (c *client) api() *sr.Client { return c.nodes[c.turn.Load()%uint32(len(c.nodes))] }

// refusal is the registry's answer that a schema is unknown or will not do.
type refusal struct{ message string }

func (r *refusal) Error() string { return r.message }

func isRefusal(err error) bool {
	_, ok := errors.AsType[*refusal](err)
	return ok
}

func (c *client) do(ctx context.Context, request func() error) error {
	err := c.retry.Do(ctx, c.log, c.name, func() (err error) {
		for range c.nodes {
			err = c.classify(request())
			if _, down := errors.AsType[*connector.OutageError](err); !down {
				break
			}
			c.turn.Add(1)
		}
		return err
	})
	if err == nil || isRefusal(err) {
		return err
	}
	return &event.FatalError{Err: err}
}

func (c *client) classify(err error) error {
	if err == nil {
		return nil
	}
	reply, answered := errors.AsType[*sr.ResponseError](err)
	if !answered {
		failed, unreached := errors.AsType[*url.Error](err)
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		_, notJSON := errors.AsType[*json.SyntaxError](err)
		_, otherJSON := errors.AsType[*json.UnmarshalTypeError](err)
		switch {
		case notJSON, otherJSON:
			return fmt.Errorf("%s answers with something other than a schema; check kafka.registry.url", c.name)
		case strings.HasPrefix(err.Error(), "invalid path"): // the library sent nothing
			return &refusal{err.Error()}
		case unreached && (untrusted || errors.Is(err, http.ErrSchemeMismatch)):
			return fmt.Errorf("%s: %w", c.name, failed.Err)
		case unreached:
			err = failed.Err
		}
		return &connector.OutageError{Err: fmt.Errorf("%s: %w", c.name, err)}
	}
	status := reply.StatusCode
	switch {
	case status == http.StatusUnauthorized && c.user == "":
		return fmt.Errorf("%s wants a login; set kafka.registry.user and password", c.name)
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return fmt.Errorf("%s refused the login (HTTP %d); check kafka.registry.user, its password and its rights", c.name, status)
	case status >= 500, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout:
		return &connector.OutageError{Err: fmt.Errorf("%s answers HTTP %d", c.name, status)}
	case status == http.StatusNotFound && reply.ErrorCode > 40400, status == http.StatusConflict, status == http.StatusUnprocessableEntity:
		return &refusal{fmt.Sprintf("%s says: %.1000s", c.name, reply.Message)}
	}
	return fmt.Errorf("%s answers HTTP %d, as no registry would; check kafka.registry.url", c.name, reply.StatusCode)
}

// document is the text of a schema that another refers to by name.
type document struct{ name, text string }

// references fetches all that a schema needs, each after what it needs itself.
func (c *client) references(ctx context.Context, root sr.Schema) (documents []document, size int, err error) {
	seen := map[sr.SchemaReference]bool{}
	var visit func(sr.Schema) error
	visit = func(schema sr.Schema) error {
		size += len(schema.Schema)
		if size > maxSchemaBytes || len(seen) > maxReferences {
			return fmt.Errorf("it has more than %d references or %d MiB", maxReferences, maxSchemaBytes>>20)
		}
		for _, reference := range schema.References {
			if seen[reference] {
				continue
			}
			seen[reference] = true
			var found sr.SubjectSchema
			err := c.do(ctx, func() (err error) {
				// Old records outlive the soft deletion of their schemas.
				found, err = c.api().SchemaByVersion(sr.WithParams(ctx, sr.ShowDeleted), reference.Subject, reference.Version)
				return err
			})
			if err != nil {
				return fmt.Errorf("its reference %s: %w", reference.Name, err)
			}
			if err := visit(inContextOf(reference.Subject, found.Schema)); err != nil {
				return err
			}
			documents = append(documents, document{reference.Name, found.Schema.Schema})
		}
		return nil
	}
	err = visit(root)
	return documents, size, err
}
