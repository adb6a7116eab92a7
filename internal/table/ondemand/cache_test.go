package ondemand

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"example.com/garnish/connector"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table"
)

type fetcher func(ctx context.Context, key []string) ([][]byte, error)

func (f fetcher) Fetch(ctx context.Context, key []string) ([][]byte, error) { return f(ctx, key) }

func configFor(f fetcher) Config {
	return Config{
		Name: "table t", Fetcher: f, Key: []string{"id"},
		Settings: config.OnDemand{TTL: time.Minute, MissTTL: time.Second, Concurrency: 4, Timeout: 3 * time.Second},
	}
}

// echo knows every key but "none".
func echo(key []string) ([][]byte, error) {
	if key[0] == "none" {
		return nil, nil
	}
	return [][]byte{fmt.Appendf(nil, `{"id":%q}`, key[0])}, nil
}

// lookup returns each key's id or the reason for its miss, or else the error.
func lookup(c *Cache, keys string) string {
	var queries []table.Query
	for key := range strings.FieldsSeq(keys) {
		queries = append(queries, table.Query{Key: []byte(key)})
	}
	if err := c.View().Lookup(0, queries, nil); err != nil {
		return err.Error()
	}
	var got []string
	for _, q := range queries {
		if q.Miss == table.Hit {
			got = append(got, string(event.Text(event.Member(q.Row, "id"))))
		} else {
			got = append(got, q.Miss.String())
		}
	}
	return strings.Join(got, " ")
}

func TestOneRequestPerKeyWithinTheConcurrency(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var requests atomic.Int32
		c := New(t.Context(), configFor(func(_ context.Context, key []string) ([][]byte, error) {
			requests.Add(1)
			time.Sleep(time.Second)
			return echo(key)
		}))
		start := time.Now()
		var callers sync.WaitGroup
		for _, keys := range []string{"a b c d e f a", "h g f e d c b", "a h"} {
			callers.Go(func() {
				if got := lookup(c, keys); got != keys {
					t.Errorf("%s: got %s", keys, got)
				}
			})
		}
		callers.Wait()
		if requests.Load() != 8 || time.Since(start) != 2*time.Second {
			t.Errorf("%d requests took %v", requests.Load(), time.Since(start))
		}
	})
}

func TestExpiryAndEviction(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked string
		config := configFor(func(_ context.Context, key []string) ([][]byte, error) {
			asked += key[0]
			return echo(key)
		})
		config.MaxBytes, config.Settings.Concurrency = 500, 1 // room for two answers
		c := New(t.Context(), config)
		for i, step := range []struct {
			after       time.Duration
			keys, asked string
		}{
			{0, "a none", "anone"}, {999 * time.Millisecond, "a none", ""}, {time.Millisecond, "a none", "none"},
			{time.Minute, "a b", "ab"}, {0, "a", ""}, {0, "c", "c"}, {0, "a c", ""}, {0, "b", "b"},
		} {
			before := c.View()
			time.Sleep(step.after)
			asked = ""
			if got := lookup(c, step.keys); asked != step.asked || got != strings.ReplaceAll(step.keys, "none", "unknown_key") {
				t.Errorf("step %d: got %q, asked %q", i, got, asked)
			}
			if changed := c.View() != before; changed != (i == 2 || i == 3) {
				t.Errorf("step %d: view changed: %t", i, changed)
			}
		}
	})
}

func TestF21OutageIsNeverAMiss(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		config := configFor(func(ctx context.Context, key []string) ([][]byte, error) {
			switch since := time.Since(start); {
			case since < 5*time.Second:
				return nil, &connector.OutageError{Err: errors.New("refused")}
			case since < 20*time.Second:
				<-ctx.Done()
				return nil, ctx.Err()
			}
			return echo(key)
		})
		var log bytes.Buffer
		config.Log = slog.New(slog.NewTextHandler(&log, nil))
		if got := lookup(New(t.Context(), config), "a b c d e f"); got != "a b c d e f" {
			t.Errorf("got %s", got)
		}
		if strings.Count(log.String(), "waiting for table t") != 1 {
			t.Errorf("log:\n%s", &log)
		}
	})
}

func TestErrorsReachTheCaller(t *testing.T) {
	for want, err := range map[string]error{
		"wrong password":            errors.New("wrong password"),
		"context deadline exceeded": &connector.OutageError{Err: errors.New("refused")},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			c := New(ctx, configFor(func(context.Context, []string) ([][]byte, error) { return nil, err }))
			if got := lookup(c, "a b c d e f"); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}

func TestRowsAreShapedAndCheckedAgainstTheKey(t *testing.T) {
	config := configFor(func(context.Context, []string) ([][]byte, error) {
		return bytes.Fields([]byte(`{"id":42.0,"b":"X"} {"id":7} {"id":null} {"id":42,"b":"y"} {"hidden":1} {"n":1}`)), nil
	})
	config.Key, config.Normalize = []string{"id", "b"}, event.Lower
	config.Shape = func(row []byte) ([]byte, error) {
		if event.Member(row, "hidden") != nil {
			return nil, nil
		}
		return row, nil
	}
	c := New(t.Context(), config)
	for id, want := range map[string]string{`42`: `{"id":42.0,"b":"X"}{"n":1}`, `"42abc"`: `{"n":1}`, `"007"`: `{"n":1}`} {
		key, _ := event.AppendKeyPart(nil, []byte(id), 0)
		key, _ = event.AppendKeyPart(key, []byte(`"x"`), 0)
		if rows, err := c.View().LookupAll(nil, 0, &table.Query{Key: key}, nil); err != nil || string(bytes.Join(rows, nil)) != want {
			t.Errorf("%s: got %s, %v", id, rows, err)
		}
	}
}
