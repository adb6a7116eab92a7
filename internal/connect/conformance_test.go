package connect_test

import (
	"context"
	dbsql "database/sql"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	nethttp "net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/connector"
	"example.com/garnish/connector/connectortest"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/file"
	"example.com/garnish/internal/connect/http"
	"example.com/garnish/internal/connect/kafka"
	"example.com/garnish/internal/connect/sql"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/testkit"
)

// chunked is a built-in source as a connector.Source. It decodes each chunk at once,
// and gives each record the whole of its source.Position.
type chunked struct{ source source.Source }

// liveChunked is chunked for a source whose reader is a source.Log.
type liveChunked struct{ chunked }

func (liveChunked) PollInterval() time.Duration { return 0 }

func (c chunked) Open(ctx context.Context, _ string, after []byte) (connector.Reader, error) {
	var from source.Position
	if after != nil {
		if err := json.Unmarshal(after, &from); err != nil {
			return nil, err
		}
	}
	reader, err := c.source.Open(ctx, from)
	return &chunkReader{Reader: reader, chunk: source.Chunk{Size: 1 << 10}}, err
}

type chunkReader struct {
	source.Reader
	chunk    source.Chunk
	caughtUp bool
}

func (r *chunkReader) Read(ctx context.Context) ([]connector.Record, error) {
	log, live := r.Reader.(source.Log)
	if r.caughtUp {
		if err := log.Probe(ctx); err != nil {
			return nil, err
		}
	}
	err := r.Reader.Read(ctx, &r.chunk)
	r.caughtUp = live && errors.Is(err, io.EOF)
	if r.caughtUp {
		return nil, connector.ErrCaughtUp
	}
	r.chunk.Decode()
	var records []connector.Record
	for i, record := range r.chunk.Records {
		position, _ := json.Marshal(r.chunk.After(i))
		records = append(records, connector.Record{JSON: record.JSON, Position: position, Err: record.Err})
	}
	return records, err
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func closeLater[C io.Closer](t *testing.T, opened C) C {
	t.Cleanup(func() { _ = opened.Close() })
	return opened
}

func lines(events []connectortest.Event) (text []byte) {
	for _, event := range events {
		text = append(append(text, event.JSON()...), '\n')
	}
	return text
}

func fileSource(t *testing.T, follow bool) connectortest.Source {
	written, err := os.Create(filepath.Join(t.TempDir(), "events.jsonl"))
	check(t, err)
	closeLater(t, written)
	return connectortest.Source{
		New: func() connector.Source {
			opened := chunked{file.NewSource(config.Source{File: written.Name(), Follow: follow}, file.Options{})}
			if follow {
				return liveChunked{opened}
			}
			return opened
		},
		Add: func(events []connectortest.Event) {
			_, err := written.Write(lines(events))
			check(t, err)
		},
	}
}

func TestAFileKeepsTheContractOfASource(t *testing.T) {
	connectortest.TestSource(t, func(t *testing.T) connectortest.Source { return fileSource(t, false) })
}

func TestAFollowedFileKeepsTheContractOfASource(t *testing.T) {
	connectortest.TestSource(t, func(t *testing.T) connectortest.Source { return fileSource(t, true) })
}

func TestATopicKeepsTheContractOfASource(t *testing.T) {
	brokers, err := kfake.NewCluster(kfake.NumBrokers(1))
	check(t, err)
	t.Cleanup(brokers.Close)
	cluster, err := kafka.Connect(&config.Kafka{Brokers: brokers.ListenAddrs()}, slog.New(slog.DiscardHandler))
	check(t, err)
	closeLater(t, cluster)
	connectortest.TestSource(t, func(t *testing.T) connectortest.Source {
		admin := testkit.KafkaAt(t, brokers.ListenAddrs()...)
		topic := admin.Topic("events", 1)
		return connectortest.Source{
			New: func() connector.Source {
				return liveChunked{chunked{kafka.Topic{Cluster: cluster, Source: config.Source{Topic: topic}}}}
			},
			Add: func(events []connectortest.Event) {
				var records []*kgo.Record
				for _, event := range events {
					records = append(records, testkit.Record(0, event.Key, string(event.JSON())))
				}
				admin.Produce(topic, records...)
			},
		}
	})
}

// newDatabase returns the URL of one with an empty table, and the way to fill that.
func newDatabase(t *testing.T) (url string, add func([]connectortest.Event)) {
	path := filepath.Join(t.TempDir(), "events.db")
	db, err := dbsql.Open("sqlite", path)
	check(t, err)
	_, err = closeLater(t, db).Exec("create table events (id integer primary key, key text, text text)")
	check(t, err)
	return "sqlite:" + path, func(events []connectortest.Event) {
		array, _ := json.Marshal(events)
		_, err := db.Exec("insert into events select value->>'id', value->>'key', value->>'text' from json_each(?)", string(array))
		check(t, err)
	}
}

func newQuery(t *testing.T, url, query string, key ...string) *sql.Source {
	opened, err := sql.New("events", config.SQL{URL: url, Query: query}, key)
	check(t, err)
	return closeLater(t, opened)
}

func TestAQueryKeepsTheContractOfASource(t *testing.T) {
	connectortest.TestSource(t, func(t *testing.T) connectortest.Source {
		url, add := newDatabase(t)
		return connectortest.Source{
			New: func() connector.Source { return chunked{newQuery(t, url, "select * from events order by id")} },
			Add: add,
		}
	})
}

func TestAQueryIsAFetcher(t *testing.T) {
	connectortest.TestFetcher(t, func(t *testing.T, rows []connectortest.Event) connector.Fetcher {
		url, add := newDatabase(t)
		add(rows)
		return newQuery(t, url, "select * from events where key = :key", "key")
	})
}

// serve answers /KEY with the events that have the key, and / with all.
func serve(t *testing.T, events *[]connectortest.Event) (url string) {
	server := httptest.NewServer(nethttp.HandlerFunc(func(w nethttp.ResponseWriter, r *nethttp.Request) {
		found := []connectortest.Event{}
		for _, event := range *events {
			if r.URL.Path == "/" || r.URL.Path == "/"+event.Key {
				found = append(found, event)
			}
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(found) // the client reports a reply that is cut
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func newURL(t *testing.T, url string, key ...string) *http.Source {
	opened, err := http.New("events", config.Source{HTTP: &config.HTTP{URL: url}}, key, key != nil)
	check(t, err)
	return closeLater(t, opened)
}

func TestAURLKeepsTheContractOfASource(t *testing.T) {
	connectortest.TestSource(t, func(t *testing.T) connectortest.Source {
		var held []connectortest.Event
		url := serve(t, &held)
		return connectortest.Source{
			New: func() connector.Source { return chunked{newURL(t, url+"/")} },
			Add: func(events []connectortest.Event) { held = events },
		}
	})
}

func TestAURLIsAFetcher(t *testing.T) {
	connectortest.TestFetcher(t, func(t *testing.T, rows []connectortest.Event) connector.Fetcher {
		return newURL(t, serve(t, &rows)+"/{key}", "key")
	})
}
