package registry

import (
	"context"
	"encoding/hex"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/debezium"
)

var quiet = slog.New(slog.DiscardHandler)

// fake is a registry whose next answers can be made failures.
type fake struct {
	*srfake.Registry
	cfg                        *config.Registry
	requests, failures, status atomic.Int64
}

func newFake(t testing.TB) (*fake, *Decoder) {
	f := &fake{Registry: srfake.NewRegistry()}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.requests.Add(1)
		if f.failures.Add(-1) >= 0 {
			http.Error(w, r.Header.Get("Authorization"), int(f.status.Load()))
			return
		}
		f.Handler().ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	f.cfg = &config.Registry{URL: server.URL, User: "ann", Password: "hunter2"}
	f.SeedSchema("address", 1, 1, sr.Schema{Schema: `{"type":"record","name":"geo.Address","fields":[{"name":"zip","type":"string"}]}`})
	f.SeedSchema("avro", 1, 2, sr.Schema{
		Schema:     `{"type":"record","name":"Order","fields":[{"name":"id","type":"long"},{"name":"to","type":"geo.Address"}]}`,
		References: []sr.SchemaReference{{Name: "geo.Address", Subject: "address", Version: 1}},
	})
	f.SeedSchema("proto", 1, 3, sr.Schema{Type: sr.TypeProtobuf,
		Schema: `syntax = "proto3"; message A { int32 a = 1; } message B { message C { int32 c = 1; } int32 b = 1; }`})
	f.SeedSchema("json", 1, 4, sr.Schema{Type: sr.TypeJSON, Schema: `{"properties":{"id":{"type":"integer"}},"additionalProperties":false}`})
	d, err := NewDecoder(f.cfg, wait.Forever, quiet)
	if err != nil {
		t.Fatal(err)
	}
	return f, d
}

func unhex(text string) []byte {
	data, _ := hex.DecodeString(strings.NewReplacer(" ", "", "-", "").Replace(text))
	return data
}

func outcome(data []byte, err error) string {
	if _, fatal := errors.AsType[*event.FatalError](err); fatal {
		return "fatal: " + err.Error()
	} else if err != nil {
		return "error: " + err.Error()
	}
	return string(data)
}

var frames = map[string]string{
	"00 00000002 0e 0261":          `{"id":7,"to":{"zip":"a"}}`,
	"00 00000003 00 0807":          `{"a":7}`,
	"00 00000003 0202 0807":        `{"b":7}`,
	"00 00000003 040200 0807":      `{"c":7}`,
	"00 00000004 7b0a2261223a317d": `{"a":1}`,
	"00 00000003 0204":             "error: read with schema 3: the schema has no message",
	"00 00000003 01":               "error: its Protobuf message indexes",
	"00 00000002 0e":               "error: read with schema 2: field to.zip",
	"00 00000063 00":               "error: schema 99: the schema registry at",
	"00 ffffffff 00":               "error: schema 4294967295",
	"7b7d":                         "error: it does not start with a zero byte",
}

func TestFrames(t *testing.T) {
	f, d := newFake(t)
	for round := range 2 {
		f.requests.Store(0)
		for frame, want := range frames {
			if got := outcome(d.Decode(t.Context(), "", debezium.Unzoned, unhex(frame), nil, new(event.Arena))); !strings.HasPrefix(got, want) {
				t.Errorf("%s: got %s, want %s", frame, got, want)
			}
		}
		if n := f.requests.Load(); round > 0 && n > 0 {
			t.Errorf("%d requests for schemas that had been asked for", n)
		}
	}
}

func TestSchemasNamedInHeaders(t *testing.T) {
	f, d := newFake(t)
	for _, c := range []struct{ subject, indexes, record, want string }{{"address", "", "0261", `{"zip":"a"}`}, {"proto", "0202", "0807", `{"b":7}`}} {
		schema, _ := f.GetSchema(c.subject, 1)
		headers := []event.Header{{Name: valueHeader, Value: unhex("01" + schema.GUID + c.indexes)}}
		if got := outcome(d.Decode(t.Context(), "", debezium.Unzoned, unhex(c.record), headers, new(event.Arena))); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestTheRegistrysFaultsAreNotTheRecords(t *testing.T) {
	for status, want := range map[int64]string{503: `{"zip":"a"}`, 429: `{"zip":"a"}`, 401: "refused the login", 403: "refused the login", 404: "check kafka.registry.url"} {
		f, d := newFake(t)
		f.status.Store(status)
		f.failures.Store(2)
		got := outcome(d.Decode(t.Context(), "", debezium.Unzoned, unhex("00 00000001 0261"), nil, new(event.Arena)))
		if !strings.Contains(got, want) || strings.HasPrefix(got, "error") || strings.Contains(got, "hunter2") || strings.Contains(got, "Basic") {
			t.Errorf("HTTP %d: got %s, want %s", status, got, want)
		}
	}
	_, d := newFake(t)
	stopped, stop := context.WithCancel(t.Context())
	stop()
	if got := outcome(d.Decode(stopped, "", debezium.Unzoned, unhex("00 00000001 0261"), nil, new(event.Arena))); got != "fatal: context canceled" {
		t.Error(got)
	}
}

func TestEncoders(t *testing.T) {
	f, d := newFake(t)
	folder := t.TempDir()
	for name, text := range map[string]string{
		"order.proto": `syntax = "proto3"; import "line.proto"; message Order { int32 id = 1; Line line = 2; }`,
		"line.proto":  `syntax = "proto3"; import "google/protobuf/empty.proto"; message Line { int32 n = 1; }`,
		"order.avsc":  `{"type":"record","name":"Order","fields":[{"name":"id","type":"int"}]}`,
	} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		out        config.Output
		json, want string
	}{
		{config.Output{Topic: "a", Format: "avro", Schema: filepath.Join(folder, "order.avsc")}, `{"id":1}`, `{"id":1}`},
		{config.Output{Topic: "a", Format: "avro"}, `{"id":1,"x":2}`, "error: the event does not fit version 1 of a-value: field x:"},
		{config.Output{Topic: "b", Format: "protobuf", Schema: filepath.Join(folder, "order.proto")}, `{"line":{"n":2}}`, `{"id":0,"line":{"n":2}}`},
		{config.Output{Topic: "c", Format: "avro", Schema: `{"type":"map","values":"int"}`}, `{"id":1}`, `{"id":1}`},
		{config.Output{Format: "jsonl", Subject: "avro"}, `{"to":{"zip":"a"},"id":1}`, `{"id":1,"to":{"zip":"a"}}`},
		{config.Output{Format: "jsonl", Subject: "json"}, `{"id":1}`, `{"id":1}`},
		{config.Output{Format: "jsonl", Subject: "json"}, `{"id":"1"}`, "error: the event does not fit version 1 of json: field id:"},
		{config.Output{Format: "avro", Subject: "proto"}, ``, "error: subject proto: its schema is of type PROTOBUF"},
		{config.Output{Format: "avro", Subject: "absent"}, ``, "error: subject absent: the schema registry at"},
	} {
		var data []byte
		e, err := NewEncoder(t.Context(), f.cfg, c.out, wait.Forever, quiet)
		if err == nil {
			data, err = e.Append(nil, []byte(c.json))
		}
		if err == nil {
			data, err = d.Decode(t.Context(), "", debezium.Unzoned, data, nil, new(event.Arena))
		}
		if got := outcome(data, err); !strings.HasPrefix(got, c.want) {
			t.Errorf("%+v: got %s, want %s", c.out, got, c.want)
		}
	}
	if _, err := NewTrialEncoder(t.Context(), f.cfg, config.Output{Topic: "d", Format: "avro", Schema: `"int"`}, wait.Forever, quiet); err != nil || f.SubjectExists("d-value") {
		t.Errorf("a trial gave %v, or registered its schema", err)
	}
}

func TestF14DebeziumInAvro(t *testing.T) {
	f, d := newFake(t)
	const decimal = `{"type":"bytes","logicalType":"decimal","precision":10,"scale":2,"connect.name":"org.apache.kafka.connect.data.Decimal","connect.parameters":{"scale":"2"}}`
	f.SeedSchema("changes", 1, 9, sr.Schema{Schema: `{"type":"record","name":"Envelope","namespace":"db.public.t","fields":[
		{"name":"before","default":null,"type":["null",{"type":"record","name":"Value","fields":[
			{"name":"a","type":` + decimal + `},{"name":"b","type":["null",` + decimal + `]},
			{"name":"day","type":{"type":"int","connect.name":"io.debezium.time.Date"}},
			{"name":"at","type":{"type":"long","connect.name":"io.debezium.time.MicroTimestamp"}}]}]},
		{"name":"after","type":["null","Value"],"default":null},{"name":"op","type":"string"}]}`})
	arena := new(event.Arena)
	message, err := d.Decode(t.Context(), "", debezium.Unzoned, unhex("00 00000009 00 02 0404d2 02 04fb2e 96b402 82808982e2f58606 0263"), nil, arena)
	if err != nil {
		t.Fatal(err)
	}
	change, _, err := new(debezium.Decoder).Decode(message, arena)
	if got := outcome(change.Row, err); got != `{"a":12.34,"b":-12.34,"day":"2024-01-01","at":"2024-01-01T00:00:00.000001Z"}` {
		t.Error(got)
	}
}

func FuzzFrames(f *testing.F) {
	_, d := newFake(f)
	for frame := range frames {
		f.Add(unhex(frame), []byte(nil))
		f.Add([]byte{8, 7}, unhex(frame))
	}
	f.Fuzz(func(t *testing.T, value, header []byte) {
		json, err := d.Decode(t.Context(), "", debezium.Unzoned, value, []event.Header{{Name: valueHeader, Value: header}}, new(event.Arena))
		if got := outcome(json, err); strings.HasPrefix(got, "fatal") || err == nil && event.Validate(json) != nil {
			t.Fatal(got)
		}
	})
}
