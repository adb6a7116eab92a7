//go:build services && unix

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"example.com/garnish/internal/testkit"
)

// redisSite has the keys that start with its prefix.
type redisSite struct {
	*site
	client      *redis.Client
	url, prefix string
}

func withRedis(s *site) *redisSite {
	r := &redisSite{site: s, url: testkit.Service(s.t, "GARNISH_TEST_REDIS"), prefix: testkit.UniqueName("site")}
	options, err := redis.ParseURL(r.url)
	s.check(err)
	r.client = redis.NewClient(options)
	s.t.Cleanup(func() { s.check(r.client.Close()) })
	return r
}

func (r *redisSite) values() (values []json.RawMessage) {
	keys, err := r.client.Keys(context.Background(), r.prefix+":*").Result()
	r.check(err)
	for _, key := range keys {
		values = append(values, json.RawMessage(r.client.Get(context.Background(), key).Val()))
	}
	return values
}

func redisTargets(s *site, _ bool) []target {
	r := withRedis(s)
	return []target{{
		name:     "cache",
		settings: fmt.Sprintf(`redis: {url: %q, key: "%s:{account}"}, delete_when: closes`, r.url, r.prefix),
		rows:     func() []int { return numbersOf(s, r.values()) },
		keyed:    true,
	}}
}

func TestARedisTableOutlastsAnOutage(t *testing.T) {
	r := withRedis(newSite(t))
	r.check(r.client.Set(t.Context(), r.prefix+":ada", `{"name": "Ada"}`, 0).Err())
	r.check(r.client.HSet(t.Context(), r.prefix+":bo", "name", "Bo").Err())
	server, err := url.Parse(r.url)
	r.check(err)
	p := newProxy(r.site, server.Host)
	server.Host = p.listener.Addr().String()
	r.pipeline(followed, fmt.Sprintf(`redis: {url: %q, key: "%s:{key}"}, key: id, on_demand: true`, server, r.prefix), "")
	r.send("ada", "cy")
	r.start().expect("Ada", "unknown_key")
	restore := p.cutOff()
	r.send("bo")
	r.AwaitLog("waiting for table users")
	restore()
	r.expect("Ada", "unknown_key", "Bo")
}

func TestAWrongRedisPasswordEndsTheRunAndStaysSecret(t *testing.T) {
	r := withRedis(newSite(t))
	wrong := strings.Replace(r.url, "@", "-mistyped@", 1)
	r.write("pipeline.yaml", fmt.Sprintf("inputs: {events: {file: events.jsonl}}\noutputs: {cache: {redis: {url: %q, key: \"{user}\"}}}\n", wrong))
	r.send("ada")
	r.start().Exit(1, "output cache", "password")
	r.keepsSecret("mistyped")
}
