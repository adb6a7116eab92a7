//go:build services && unix

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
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

func TestTheScoresExample(t *testing.T) {
	r := withRedis(newSite(t))
	r.check(os.CopyFS(r.dir, os.DirFS("../examples/scores")))
	r.check(r.client.HSet(t.Context(), "holder:c1", "country", "NO").Err())
	r.check(r.client.HSet(t.Context(), "holder:c2", "country", "DE").Err())
	r.check(r.client.Del(t.Context(), "latest:c1").Err())
	scorer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var payments []struct{ Abroad bool }
		var scores []float64
		err := json.NewDecoder(request.Body).Decode(&payments)
		for _, p := range payments {
			scores = append(scores, map[bool]float64{false: 0.1, true: 0.9}[p.Abroad])
		}
		if err := errors.Join(err, json.NewEncoder(w).Encode(scores)); err != nil {
			t.Error(err)
		}
	}))
	defer scorer.Close()
	alerts := newHook(r.site)
	command := r.command()
	command.Env = append(command.Env, "REDIS="+r.url, "MODEL="+scorer.URL, "HOOK="+alerts.URL)
	r.launch(command).Exit(0)
	if got := alerts.text(); got != `{"id":2,"card":"c2","amount":940.00,"shop_country":"BR","country":"DE","score":0.9}`+"\n" {
		t.Errorf("the alerts are %s", got)
	}
	if got := r.client.Get(t.Context(), "latest:c1").Val(); !strings.HasPrefix(got, `{"id":3,`) {
		t.Errorf("the latest payment of c1 is %s", got)
	}
}
