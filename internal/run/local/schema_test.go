//go:build services

package local_test

import (
	"encoding/hex"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
)

func (r *rig) registry() *srfake.Registry {
	registry := srfake.New()
	r.t.Cleanup(registry.Close)
	return registry
}

// framed takes a key and a value in hexadecimal. One that is "" is absent.
func (r *rig) framed(key, value string) *kgo.Record {
	unhex := func(text string) []byte {
		data, err := hex.AppendDecode(nil, []byte(strings.ReplaceAll(text, " ", "")))
		r.Must(err)
		return data
	}
	return &kgo.Record{Key: unhex(key), Value: unhex(value)}
}

func TestSchemasChangeWhileRunning(t *testing.T) {
	const (
		id   = `{"name":"id","type":"long"}`
		note = `{"name":"note","type":["null","string"],"default":null}`
	)
	for format, c := range map[string]struct {
		kind               sr.SchemaType
		old, new           string
		oldBytes, newBytes string
		written            []string // after the schema's ID
	}{
		"avro": {
			sr.TypeAvro, `{"type":"record","name":"R","fields":[` + id + `]}`, `{"type":"record","name":"R","fields":[` + note + `,` + id + `]}`,
			"02", "020261 04", []string{"\x00\x02", "\x02\x02a\x04", "\x00\x02"},
		},
		"protobuf": {
			sr.TypeProtobuf, `syntax = "proto3"; message R { int64 id = 1; }`, `syntax = "proto3"; message R { string note = 2; int64 id = 1; }`,
			"00 0801", "00 0802 120161", []string{"\x00\x08\x01", "\x00\x08\x02\x12\x01a", "\x00\x08\x01"},
		},
	} {
		t.Run(format, func(t *testing.T) {
			r := newRig(t)
			registry, in, out := r.registry(), r.Topic("in", 1), r.Topic("out", 1)
			registry.SeedSchema("in-value", 1, 1, sr.Schema{Type: c.kind, Schema: c.old})
			r.write("out.schema", c.new)
			r.pipeline(`
  registry: {url: %q}
inputs:
  events: {topic: %s}
steps:
  - copy: audit
outputs:
  out: {topic: %s, format: %s, schema: out.schema}
  audit: {file: audit.jsonl}`, registry.URL(), in, out, format)
			r.Produce(in, r.framed("", "00 00000001"+c.oldBytes))
			end := r.start()
			r.awaitLines("audit.jsonl", 1)
			registry.SeedSchema("in-value", 2, 99, sr.Schema{Type: c.kind, Schema: c.new + " "})
			r.Produce(in, r.framed("", "00 00000063"+c.newBytes), r.framed("", "00 00000001"+c.oldBytes))
			got := values(r.Committed(out, 3))
			end(syscall.SIGTERM)
			r.expect("audit.jsonl", `{"id":1}`, `{"note":"a","id":2}`, `{"id":1}`)
			registered, _ := registry.GetSchema(out+"-value", 1)
			for i, want := range c.written {
				if want = string([]byte{0, 0, 0, 0, byte(registered.ID)}) + want; got[i] != want {
					t.Errorf("record %d is %x, want %x", i, got[i], want)
				}
			}
		})
	}
}

func TestDebeziumTableInAvro(t *testing.T) {
	r := newRig(t)
	registry, changes := r.registry(), r.Topic("changes", 1, "cleanup.policy=compact")
	registry.SeedSchema("key", 1, 1, sr.Schema{Schema: `{"type":"record","name":"Key","fields":[{"name":"id","type":"int"}]}`})
	registry.SeedSchema("value", 1, 2, sr.Schema{Schema: `{"type":"record","name":"Envelope","fields":[
		{"name":"before","type":["null",{"type":"record","name":"Value","fields":[
			{"name":"id","type":"int"},
			{"name":"price","type":{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}},
			{"name":"day","type":{"type":"int","connect.name":"io.debezium.time.Date"}}]}]},
		{"name":"after","type":["null","Value"]},{"name":"op","type":"string"}]}`})
	const key, value, rest = "00 00000001", "00 00000002", "0404d2 96b402"
	r.Produce(changes,
		r.framed(key+"02", value+"00 02 02"+rest+"0263"),
		r.framed(key+"04", value+"00 02 04"+rest+"0263"),
		r.framed(key+"06", value+"00 02 06"+rest+"0263"),
		r.framed(key+"04", value+"02 04"+rest+"00 0264"), r.framed(key+"04", ""),
		r.framed(key+"06", ""))
	r.write("in.jsonl", `{"id":1}`+"\n"+`{"id":2}`+"\n"+`{"id":3}`+"\n")
	for _, keySetting := range []string{"", ", key: id"} {
		r.pipeline(`
  registry: {url: %q}
inputs:
  events: {file: in.jsonl}
tables:
  products: {topic: %s, changelog: debezium%s}
steps:
  - join: {table: products, key: id, into: p}
outputs:
  out: {file: out.jsonl}`, registry.URL(), changes, keySetting)
		r.run()
		r.expect("out.jsonl", `{"id":1,"p":{"id":1,"price":12.34,"day":"2024-01-01"}}`,
			`{"id":2,"p":null,"_miss":{"p":"deleted"}}`, `{"id":3,"p":null,"_miss":{"p":"deleted"}}`)
	}
}
