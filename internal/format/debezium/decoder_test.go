package debezium

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/csv"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/testkit"
)

func decode(t *testing.T, message string) Change {
	t.Helper()
	return mustDecode(t, new(Decoder), []byte(message))
}

func mustDecode(t *testing.T, decoder *Decoder, message []byte) Change {
	t.Helper()
	c, ok, err := decoder.Decode(message, new(event.Arena))
	if !ok || err != nil {
		t.Fatalf("%s: ok is %v, error is %v", message, ok, err)
	}
	return c
}

// wrapped returns an update of one column, v, that has the schema.
func wrapped(schema, value string) string {
	row := `{"type":"struct","fields":[{"field":"v",` + schema + `}],"field":`
	return `{"schema":{"fields":[` + row + `"before"},` + row + `"after"}]},"payload":{"op":"u","before":{"v":` + value + `},"after":{"v":` + value + `}}}`
}

func decimal(scale int) string {
	return fmt.Sprintf(`"name":%q,"parameters":{"scale":"%d"}`, DecimalType, scale)
}

func TestF14LogicalTypes(t *testing.T) {
	named := func(name string) string { return `"name":"io.debezium.` + name + `"` }
	date := named("time.Date")
	for _, c := range []struct{ schema, value, want string }{
		{decimal(2), `"BNI="`, `12.34`},
		{decimal(2), `"+y4="`, `-12.34`},
		{decimal(6), `"+y4="`, `-0.001234`},
		{decimal(-2), `"BNI="`, `123400`},
		{decimal(-2), `"AA=="`, `0`},
		{decimal(1), `"/wAAAAAAAAAA"`, `-1844674407370955161.6`},
		{decimal(2), `12.30`, `12.30`},
		{decimal(2), `null`, `null`},
		{named("data.VariableScaleDecimal"), `{"scale":3,"value":"BNI="}`, `1.234`},
		{date, `19723`, `"2024-01-01"`},
		{date, `-2147472692`, `"infinity"`},
		{date, `-2147472691`, `"-infinity"`},
		{date, `-1`, `"1969-12-31"`},
		{named("time.Time"), `3723500`, `"01:02:03.5"`},
		{named("time.MicroTime"), `-3020399000000`, `"-838:59:59"`},
		{named("time.NanoTime"), `1`, `"00:00:00.000000001"`},
		{named("time.Timestamp"), `-1`, `"1969-12-31T23:59:59.999Z"`},
		{named("time.MicroTimestamp"), `1704067200000001`, `"2024-01-01T00:00:00.000001Z"`},
		{named("time.MicroTimestamp"), `9223372036825200000`, `"infinity"`},
		{named("time.NanoTimestamp"), `1704067200000000001`, `"2024-01-01T00:00:00.000000001Z"`},
		{`"name":"org.apache.kafka.connect.data.Timestamp"`, `253402214400000`, `"9999-12-31T00:00:00Z"`},
		{`"items":{"fields":[{"field":"d",` + date + `}]}`, `[{"d":0,"n":0},null]`, `[{"d":"1970-01-01","n":0},null]`},
		{`"values":{` + date + `}`, `{"a":0}`, `{"a":"1970-01-01"}`},
		{`"values":{` + date + `}`, `[[7,0]]`, `[[7,"1970-01-01"]]`},
	} {
		change, row := decode(t, wrapped(c.schema, c.value)), `{"v":`+c.want+`}`
		if string(change.Row) != row || string(change.Hidden) != `{"_op":"u","_before":`+row+`,"_source":null}` {
			t.Errorf("%+v: got %s and %s", c, change.Row, change.Hidden)
		}
	}
	const row = `{"price":"BNI=","day":19723}`
	if got := decode(t, `{"op":"c","after":`+row+`}`).Row; string(got) != row {
		t.Errorf("with no schema, got %s", got)
	}
}

func TestF15UnavailableColumns(t *testing.T) {
	spelled := strings.ReplaceAll(fmt.Sprintf("%d", []byte(unavailable)), " ", ",")
	text := strconv.Quote(unavailable)
	for _, form := range []string{text, `"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="`, "[" + text + "]", spelled, "{" + text + ":" + text + "}"} {
		c := decode(t, `{"op":"u","before":null,"after":{"id":1,"n":2,"bio":`+form+`}}`)
		filled, bare := Complete(c.Row, []byte(`{"id":1,"n":1,"bio":"old"}`), new(event.Arena)), Complete(c.Row, nil, new(event.Arena))
		if !c.Partial || string(filled) != `{"id":1,"n":2,"bio":"old"}` || string(bare) != `{"id":1,"n":2,"bio":null}` {
			t.Errorf("%s: partial is %v, got %s and %s", form, c.Partial, filled, bare)
		}
	}
	if decode(t, `{"op":"u","after":{"a":"see `+unavailable+`","b":[`+text+`,"x"]}}`).Partial {
		t.Error("a mention of the placeholder was taken for it")
	}
	for before, want := range map[string]string{`{"id":1}`: `{"id":1}`, `null`: `{}`} {
		if c := decode(t, `{"op":"d","after":null,"before":`+before+`}`); !c.Delete || string(c.Row) != want {
			t.Errorf("delete of %s: got %+v", before, c)
		}
	}
	if c := decode(t, `{"op":"t"}`); !c.Truncate || c.Delete {
		t.Errorf("truncate: got %+v", c)
	}
}

func TestUnavailableArraysOfNumbersAndTimes(t *testing.T) {
	spell := func(element func(b byte) string) string {
		var elements []string
		for _, b := range []byte(unavailable) {
			elements = append(elements, element(b))
		}
		return "[" + strings.Join(elements, ",") + "]"
	}
	cents := func(b byte) string {
		return strconv.Quote(base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint16(nil, uint16(b)*100)))
	}
	for _, c := range []struct {
		items, value string
		partial      bool
	}{
		{`"type":"double"`, spell(func(b byte) string { return fmt.Sprint(b, ".0") }), true},
		{`"type":"double"`, spell(func(b byte) string { return fmt.Sprint(b, ".5") }), false},
		{decimal(2), spell(cents), true},
		{`"type":"string"`, spell(func(b byte) string { return time.Unix(0, 0).UTC().AddDate(0, 0, int(b)).Format(`"2006-01-02"`) }), true},
	} {
		if change := decode(t, wrapped(`"items":{`+c.items+`}`, c.value)); change.Partial != c.partial {
			t.Errorf("%s: partial is %v", change.Row, change.Partial)
		}
	}
}

func TestMessagesWithoutChanges(t *testing.T) {
	for message, want := range map[string]string{
		``: "", ` null `: "", `{"schema":null,"payload":null}`: "", `{"ts_ms":1}`: "", `{"schema":{},"payload":{"ts_ms":1}}`: "",
		`{"source":{},"ddl":"drop table t"}`: "", `{"op":"m","message":{}}`: "",
		`{"status":"BEGIN","id":"5","event_count":null,"data_collections":null}`: "",

		`{"op":"c"`:                  "invalid JSON",
		`[1]`:                        "not an array",
		`{"id":1,"ts_ms":1}`:         `no "op"`,
		`{"op":"x"}`:                 "unknown Debezium op",
		`{"op":"u","after":null}`:    `"after", not null`,
		wrapped(decimal(2), `"!"`):   `v: "!" is not a decimal`,
		wrapped(decimal(1<<20), `1`): "scale",
	} {
		_, ok, err := new(Decoder).Decode([]byte(message), new(event.Arena))
		if ok || (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: ok is %v, error is %v; want %q", message, ok, err, want)
		}
	}
}

func TestFlinkChangelogs(t *testing.T) {
	read := func(name string) []byte {
		data, err := os.ReadFile(testkit.Outside(t, "debezium-flink", name))
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	expected, err := csv.NewReader(bytes.NewReader(read("expected-final-table.csv"))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	var decoder Decoder
	for name, count := range map[string]int{
		"data-schema-exclude": 10, "data-schema-include": 10, "postgres-data-schema-exclude": 10, "postgres-data-schema-include": 10,
		"postgres-data-replica-identity": 11, // its delete names no row
	} {
		rows := map[string][]byte{}
		for line := range bytes.Lines(read("debezium-" + name + ".jsonl")) {
			c := mustDecode(t, &decoder, line)
			if id := string(event.Member(c.Row, "id")); c.Delete {
				delete(rows, id)
			} else {
				rows[id] = c.Row
			}
		}
		if len(rows) != count {
			t.Errorf("%s: %d rows, want %d", name, len(rows), count)
		}
		for _, want := range expected[1:] {
			cell := func(column string) string { return string(event.Text(event.Member(rows[want[0]], column))) }
			weight, _ := strconv.ParseFloat(cell("weight"), 32)
			wantWeight, _ := strconv.ParseFloat(want[3], 32)
			if cell("name") != want[1] || cell("description") != want[2] || weight != wantWeight {
				t.Errorf("%s: got %s, want %v", name, rows[want[0]], want)
			}
		}
	}
}

func TestSchemaCacheIsBounded(t *testing.T) {
	var decoder Decoder
	for i := range 12 {
		mustDecode(t, &decoder, []byte(wrapped(decimal(i)+`,"doc":"`+strings.Repeat("x", maxSchemaBytes/8)+`"`, "1")))
	}
	if count := len(decoder.schemas.plans); count > 4 {
		t.Errorf("%d schemas are kept", count)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(wrapped(decimal(4), `"+y4="`))
	f.Add(wrapped(`"items":{"name":"io.debezium.time.MicroTime"}`, `[1,-5]`))
	f.Add(`{"op":"u","before":null,"after":{"a":["` + unavailable + `"]},"source":{"ts_ms":1}}`)
	var decoder Decoder
	f.Fuzz(func(t *testing.T, message string) {
		var arena event.Arena
		c, ok, _ := decoder.Decode([]byte(message), &arena)
		if !ok {
			return
		}
		whole := Complete(c.Row, nil, &arena)
		for _, object := range [][]byte{c.Row, c.Hidden, whole} {
			if err := event.Validate(object); err != nil || object[0] != '{' || hasPlaceholder(whole) {
				t.Fatalf("got %s: %v", object, err)
			}
		}
	})
}
