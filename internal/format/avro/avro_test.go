package avro

import (
	"encoding/hex"
	"strings"
	"testing"

	"example.com/garnish/internal/data/event"
)

func compile(t testing.TB, text string, references ...string) *Schema {
	t.Helper()
	s, err := Compile(text, references)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return s
}

func unhex(t testing.TB, text string) []byte {
	t.Helper()
	data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

const (
	money = `{"type":"bytes","logicalType":"decimal","precision":30,"scale":2}`
	list  = `{"type":"record","name":"List","namespace":"a","fields":[{"name":"n","type":"int"},{"name":"next","type":["null","List"]}]}`
)

// The bytes are worked out from the specification.
var records = []struct{ schema, binary, json string }{
	{`"long"`, "7f", `-64`},
	{`"long"`, "8001", `64`},
	{`"long"`, "feffffffffffffffff01", `9223372036854775807`},
	{`"long"`, "ffffffffffffffffff01", `-9223372036854775808`},
	{`"boolean"`, "01", `true`},
	{`"float"`, "cdcccc3d", `0.1`},
	{`"double"`, "000000000000f0ff", `"-Infinity"`},
	{`"string"`, "08 c3a9 220a", `"é\"\n"`},
	{`"bytes"`, "04 00ff", `"AP8="`},
	{`{"type":"fixed","name":"F","size":2}`, "00ff", `"AP8="`},
	{`{"type":"enum","name":"E","symbols":["A","B"]}`, "02", `"B"`},
	{`{"type":"array","items":"long"}`, "04 06 36 00", `[3,27]`},
	{`{"type":"array","items":"long"}`, "00", `[]`},
	{`{"type":"map","values":"int"}`, "02 0261 02 00", `{"a":1}`},
	{`["null","string"]`, "02 0261", `"a"`},
	{`["string","null"]`, "02", `null`},
	{`["bytes","float","double","string"]`, "06 08 41503839", `"AP89"`},
	{`["bytes","float","double","string"]`, "04 9a9999999999b93f", `0.1`},
	{list, "02 02 04 00", `{"n":1,"next":{"n":2,"next":null}}`},
	{money, "04 04d2", `12.34`},
	{money, "04 fb2e", `-12.34`},
	{money, "04 0080", `1.28`},
	{money, "02 80", `-1.28`},
	{money, "02 00", `0.00`},
	{money, "12 010000000000000000", `184467440737095516.16`},
	{money, "12 ff0000000000000000", `-184467440737095516.16`},
	{`{"type":"fixed","name":"D","size":4,"logicalType":"decimal","precision":9,"scale":2}`, "fffffb2e", `-12.34`},
	{`{"type":"bytes","logicalType":"big-decimal"}`, "08 04 04d2 04", `12.34`},
	{`{"type":"fixed","name":"U","size":16,"logicalType":"uuid"}`, "89791762233641869674299b90a802e2", `"89791762-2336-4186-9674-299b90a802e2"`},
	{`{"type":"int","logicalType":"date"}`, "96b402", `"2024-01-01"`},
	{`{"type":"int","logicalType":"time-millis"}`, "d20f", `"00:00:01.001"`},
	{`{"type":"long","logicalType":"timestamp-millis"}`, "01", `"1969-12-31T23:59:59.999Z"`},
	{`{"type":"long","logicalType":"local-timestamp-micros"}`, "02", `"1970-01-01T00:00:00.000001"`},
	{`{"type":"long","logicalType":"unheard-of"}`, "02", `1`},
	{`{"type":"long","connect.name":"io.debezium.time.MicroTimestamp"}`, "02", `"1970-01-01T00:00:00.000001Z"`},
	{`{"type":"bytes","connect.name":"org.apache.kafka.connect.data.Decimal","connect.parameters":{"scale":"2"}}`, "04 04d2", `12.34`},
	{`{"type":"record","name":"io.debezium.data.VariableScaleDecimal","fields":[{"name":"scale","type":"int"},{"name":"value","type":"bytes"}]}`, "06 04 04d2", `1.234`},
}

func TestRecordsBothWays(t *testing.T) {
	for _, c := range records {
		s, binary := compile(t, c.schema), unhex(t, c.binary)
		if got, err := s.AppendJSON(nil, binary); err != nil || string(got) != c.json {
			t.Errorf("%s: %s read as %s, %v; want %s", c.schema, c.binary, got, err, c.json)
		}
		if got, err := s.AppendBinary([]byte("x"), []byte(c.json)); err != nil || string(got) != "x"+string(binary) {
			t.Errorf("%s: %s written as %x, %v; want %s", c.schema, c.json, got, err, c.binary)
		}
	}
}

func TestBlocksWithSizes(t *testing.T) {
	got, err := compile(t, `{"type":"array","items":"long"}`).AppendJSON(nil, unhex(t, "03 04 06 36  02 02  00"))
	if err != nil || string(got) != "[3,27,1]" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestBadRecords(t *testing.T) {
	for _, c := range []struct{ schema, binary, want string }{
		{list, "02 02", "field next.n: the record ends too early"},
		{list, "02 00 00", "1 bytes are left over"},
		{list, "02 04", "no alternative number 2"},
		{list, strings.Repeat("0202", 5000), "nested more than"},
		{`"int"`, "8080808010", "too large for an int"},
		{`"string"`, "02 ff", "not UTF-8"},
		{`"string"`, "feffffffffffffff7f", "ends too early"},
		{`"boolean"`, "02", "not a boolean"},
		{`{"type":"array","items":"null"}`, "feffffffffffffff7f", "larger than 64 MiB"},
	} {
		if _, err := compile(t, c.schema).AppendJSON(nil, unhex(t, c.binary)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.schema, err, c.want)
		}
	}
}

const (
	address = `{"type":"record","name":"Address","namespace":"geo","fields":[{"name":"zip","type":"string"}]}`
	order   = `{"type":"record","name":"Order","fields":[
		{"name":"id","type":"int"},
		{"name":"note","type":["null","string"]},
		{"name":"price","type":` + money + `,"default":"\u0001"},
		{"name":"day","type":{"type":"int","logicalType":"date"},"default":1},
		{"name":"to","type":"geo.Address","default":{"zip":"none"}},
		{"name":"lines","type":{"type":"array","items":["null","geo.Address"]},"default":[]}]}`
)

func TestEventsAreFittedToTheSchema(t *testing.T) {
	s := compile(t, order, address)
	for json, want := range map[string]string{
		`{"extra":null,"id":4.2e1}`:             `{"id":42,"note":null,"price":0.01,"day":"1970-01-02","to":{"zip":"none"},"lines":[]}`,
		`{"id":1,"price":1.5e1,"day":3}`:        `"price":15.00,"day":"1970-01-04"`,
		`{}`:                                    "field id: the event has no value",
		`{"id":1.5}`:                            "field id: the schema wants a whole number",
		`{"id":"1"}`:                            "field id: the schema wants a number",
		`{"id":2147483648}`:                     "field id: 2147483648 does not fit",
		`{"id":1,"extra":0}`:                    "field extra: the schema has no such field",
		`{"id":1,"price":1.001}`:                "field price: the number has more than the schema's 2 decimal places",
		`{"id":1,"price":1e28}`:                 "field price: the number has more than the schema's 30 digits",
		`{"id":1,"to":null}`:                    "field to: the schema wants geo.Address, not null",
		`{"id":1,"day":"2024-01-01T10:00:00Z"}`: "field day: the schema wants a date",
		`{"id":1,"lines":[null,{"zip":"1","city":1}]}`: "field lines.1.city: the schema has no such field",
	} {
		got, err := s.AppendBinary(nil, []byte(json))
		if err == nil {
			got, err = s.AppendJSON(nil, got)
		}
		if err != nil {
			got = []byte(err.Error())
		}
		if !strings.Contains(string(got), want) {
			t.Errorf("%s: got %s, want %s", json, got, want)
		}
	}
}

func TestNestedUnionsEndPromptly(t *testing.T) {
	s := compile(t, `{"type":"record","name":"A","fields":[{"name":"x","type":["A",{"type":"record","name":"B","fields":[{"name":"x","type":["A","B"]}]}]}]}`)
	if _, err := s.AppendBinary(nil, []byte(strings.Repeat(`{"x":`, 100)+"1"+strings.Repeat("}", 100))); err == nil {
		t.Error("a value that fits no branch was written")
	}
}

// FuzzRecords takes its input both for a record and for an event.
func FuzzRecords(f *testing.F) {
	schemas := []*Schema{compile(f, order, address)}
	f.Add(uint8(0), []byte(`{"id":1,"price":1.5e1,"day":3,"lines":[{"zip":"a"}]}`))
	for _, c := range records {
		f.Add(uint8(len(schemas)), unhex(f, c.binary))
		f.Add(uint8(len(schemas)), []byte(c.json))
		schemas = append(schemas, compile(f, c.schema))
	}
	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		s := schemas[int(which)%len(schemas)]
		if json, err := s.AppendJSON(nil, data); err == nil && event.Validate(json) != nil {
			t.Fatalf("%x was read as %s", data, json)
		}
		if event.Validate(data) != nil || data[0] <= ' ' || data[len(data)-1] <= ' ' {
			return
		}
		if binary, err := s.AppendBinary(nil, data); err == nil {
			if _, err := s.AppendJSON(nil, binary); err != nil && len(data) < 100 && !strings.ContainsAny(string(data), "eE") {
				t.Fatalf("%s was written as %x: %v", data, binary, err)
			}
		}
	})
}
