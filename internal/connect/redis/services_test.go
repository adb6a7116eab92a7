//go:build services

package redis

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/garnish/connector"
	"example.com/garnish/connector/connectortest"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/testkit"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func setUp(t *testing.T) (s server, url, prefix string) {
	url = testkit.Service(t, "GARNISH_TEST_REDIS")
	s = must(newServer(url))
	t.Cleanup(func() { s.Close() })
	return s, url, testkit.UniqueName("test") + ":"
}

func TestDestinationConforms(t *testing.T) {
	connectortest.TestDestination(t, func(t *testing.T) connectortest.Destination {
		s, url, prefix := setUp(t)
		return connectortest.Destination{
			New: func() connector.Destination {
				return must(NewDestination(config.RedisKeys{URL: url, Key: prefix + "{id}", TTL: time.Hour}))
			},
			Visible: func() (events [][]byte) {
				for _, key := range must(s.client.Keys(t.Context(), prefix+"*").Result()) {
					if s.client.TTL(t.Context(), key).Val() <= 0 {
						t.Errorf("%s has no ttl", key)
					}
					events = append(events, must(s.client.Get(t.Context(), key).Bytes()))
				}
				return events
			},
			Replaces: true,
			Refused:  []byte(`{"id":null}`),
		}
	})
}

func TestANewerFenceIsRefused(t *testing.T) {
	s, url, prefix := setUp(t)
	sender := testkit.UniqueName("sender")
	d := must(NewDestination(config.RedisKeys{URL: url, Key: prefix}))
	defer d.Close()
	must(s.client.HSet(t.Context(), d.fenceKey(sender), "version", fenceVersion+1).Result())
	err := d.apply(t.Context(), connector.Shipment{Sender: sender, Resumable: true}, fence{Sequence: 1}, []change{{prefix, []byte("1")}})
	if err == nil || !strings.Contains(err.Error(), "upgrade") || s.client.Exists(t.Context(), prefix).Val() != 0 {
		t.Errorf("got %v", err)
	}
}

func TestFetcherConforms(t *testing.T) {
	connectortest.TestFetcher(t, func(t *testing.T, rows []connectortest.Event) connector.Fetcher {
		s, url, prefix := setUp(t)
		byKey := map[string][]connectortest.Event{}
		for _, row := range rows {
			byKey[row.Key] = append(byKey[row.Key], row)
			must(s.client.Set(t.Context(), prefix+row.Key, must(json.Marshal(byKey[row.Key])), time.Hour).Result())
		}
		f := must(NewFetcher(config.RedisTable{URL: url, Key: prefix + "{key}"}, []string{"key"}))
		t.Cleanup(func() { f.Close() })
		return f
	})
}

func TestEachKindOfValueIsARowOrARefusal(t *testing.T) {
	s, url, prefix := setUp(t)
	f := must(NewFetcher(config.RedisTable{URL: url, Key: prefix + "{b}:{a}"}, []string{"a", "b"}))
	defer f.Close()
	for i, c := range []struct {
		command []any
		want    string
	}{
		{[]any{"set", "007"}, `{"value":"007"}`},
		{[]any{"set", "1.50"}, `{"value":1.50}`},
		{[]any{"set", ""}, `{"value":""}`},
		{[]any{"set", "[1]"}, `{"value":[1]}`},
		{[]any{"hset", "z", "1", "a", `"`}, `{"a":"\"","z":"1"}`},
		{[]any{"set", "\xff"}, "refused"},
		{[]any{"rpush", "x"}, "refused"},
	} {
		must(s.client.Do(t.Context(), append([]any{c.command[0], fmt.Sprint(prefix, "b:", i)}, c.command[1:]...)...).Result())
		rows, err := f.Fetch(t.Context(), []string{fmt.Sprint(i), "b"})
		got := fmt.Sprintf("%s", rows)
		if _, refused := errors.AsType[*connector.KeyError](err); refused {
			got = "[refused]"
		}
		if got != "["+c.want+"]" {
			t.Errorf("%q gives %s, %v", c.command, got, err)
		}
	}
}

func TestAServerThatIsOutOfMemoryIsWaitedFor(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "socket")
	full := exec.CommandContext(t.Context(), "redis-server", "--port", "0", "--unixsocket", socket, "--maxmemory", "1", "--save", "")
	if err := full.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = full.Wait() }) // the end of the test has killed it
	d := must(NewDestination(config.RedisKeys{URL: "unix://" + socket, Key: "k"}))
	defer d.Close()
	testkit.Eventually(t, "the server to start", func() bool { return d.Probe(t.Context()) == nil })
	for _, resumable := range []bool{false, true} {
		err := d.apply(t.Context(), connector.Shipment{Resumable: resumable}, fence{Sequence: 1}, []change{{"k", []byte("1")}})
		if _, down := errors.AsType[*connector.OutageError](err); !down || !strings.Contains(err.Error(), "OOM") {
			t.Errorf("got %v", err)
		}
	}
}
