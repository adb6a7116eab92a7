package config

import (
	"strings"
	"testing"
)

// base takes lines 1 to 5.
const base = `inputs: {orders: {file: e.jsonl}}
tables:
  plain: {file: t.csv, key: id}
  rates: {file: r.csv, key: id, time: at}
  asked: {http: {url: "http://api.test/{key}"}, key: id, on_demand: {}}
`

const cluster = "kafka: {brokers: b}\n"

func withStep(step string) string { return base + "steps:\n- " + step }

func withTable(table string) string { return base + "  t: " + table }

// Each want is a part of one line of the error, and there are no other lines.
var wrongPipelines = []struct {
	text string
	want []string
}{
	{"", []string{"1:1: the pipeline is empty"}},
	{"- a", []string{"must be a map"}},
	{"inputs:\n\ta: b", []string{"indent with spaces"}},
	{"inputs:\n  a:\n    file: -\n", []string{`write "-" in quotes`}},
	{"inputs: {a: {file: ${X}}}", []string{"has ${...} in quotes"}},
	{"inputs:\n  a:\n    file: a.csv\n    delimiter: |\n", []string{`4:16: delimiter has no value, since YAML reads | as the start of indented text; for the character, write "|" in quotes`}},
	{"inputs:\n  a:\n    delimiter: >\n\n    file: a.csv\n", []string{`write ">" in quotes`}},
	{"inputs: {a: {file: a.csv, delimiter: |}}", []string{"put a lone |, > or comma in quotes"}},
	{"inputs:\n  a:\n    decimal: ,\n", []string{"put a lone |, > or comma in quotes"}},
	{"# \xf6\n" + withStep("filter: size == 'gro\xdf'"), []string{"8:11: this is not UTF-8 text"}},
	{withStep("set: {gr\xf6sse: 1}"), []string{"7:9: this is not UTF-8 text"}},
	{"i\x00n\x00", []string{"1:1: this is not UTF-8 text"}},
	{"a: &a [*a]", []string{"too large or too deep"}},
	{"a: &a [1,1,1,1,1,1,1,1]\nb: &b [*a,*a,*a,*a,*a,*a,*a,*a]\nc: &c [*b,*b,*b,*b,*b,*b,*b,*b]\n" +
		"d: &d [*c,*c,*c,*c,*c,*c,*c,*c]\ne: &e [*d,*d,*d,*d,*d,*d,*d,*d]\nf: [*e,*e,*e,*e,*e,*e,*e,*e]", []string{"too large"}},
	{base + "---\nname: b", []string{"7:1: a second YAML document"}},
	{base + "name: a\nname: b", []string{`7:1: "name" is given twice; the first is on line 6`}},
	{"input: {a: {file: a}}", []string{`1:1: unknown setting "input"; did you mean "inputs"?`}},
	{base + "kafka: {}", []string{"kafka needs brokers"}},
	{base + cluster + "runner: kafka", []string{`input "orders" is not`}},
	{base + `kafka: {brokers: "ssl://b:1", tls: {cert: c}, sasl: {user: u}}`, []string{"HOST:PORT", "both cert and key", "needs user and password"}},
	{base + "kafka: {brokers: b, tls: true, sasl: {mechanism: oauthbearer, token: t, extensions: {extension_a: b, c: é}}}", []string{"only letters", "printable ASCII"}},
	{base + "kafka: {brokers: b, tls: true, sasl: {mechanism: AWS_MSK_IAM, user: u, extensions: {a: b}}}", []string{"usual credentials", "only to mechanism: oauthbearer"}},
	{"kafka: {brokers: b}\ninputs: {a: {topic: []}, b: {topic: [x, 'y.*']}, c: {topic_pattern: '('}, d: {topic: x, topic_pattern: x}}",
		[]string{"empty list", "write topic_pattern", "no RE2 pattern", "both topic and topic_pattern"}},
	{"kafka: {brokers: b}\ninputs: {a: {topic: [x, y]}}\noutputs: {o: {topic: y}}", []string{"would write topic y"}},
	{"kafka: {brokers: b}\ninputs: {a: {topic: x}}\ntables: {t: {topic: [x, y]}, u: {topic_pattern: x}}", []string{"a table reads one topic", "a table reads one topic"}},
	{base + "kafka: {brokers: b, sasl: {mechanism: aws_msk_iam}}", []string{"unencrypted"}},
	{base + "kafka: {brokers: b, sasl: {mechanism: OAUTHBEARER, token_url: u}}", []string{"needs token, or token_url with"}},
	{cluster + "inputs: {a: {topic: a, start: soon, format: avro}}", []string{"start must be", "needs a Schema Registry"}},
	{cluster + "inputs: {a: {topic: a}}\noutputs: {o: {topic: a, format: csv}}", []string{"which inputs.a reads", "not csv"}},
	{cluster + "inputs: {a: {file: a, start: latest}}\noutputs: {o: {file: b, key: id}}", []string{"start applies only", "key applies only"}},
	{cluster + "inputs: {a: {topic: a}}\noutputs: {o: {topic: b}}\ntables: {t: {file: t, key: id, versioned: true}}", []string{"its own history"}},
	{cluster + withTable("{topic: t, sharded: true}\nsteps: [join: {table: t, key: a, column: b}]"), []string{"only exact joins on its key"}},
	{cluster + withTable("{topic: t, retain: 1h, refresh: 1h}"), []string{"with versions", "a topic is followed"}},
	{base + "commit_interval: 0s\nname: a/b", []string{"more than 0", "cannot be a path"}},
	{`inputs: {a: {file: "-"}, b: {file: "-"}}`, []string{"only once"}},
	{withTable("{topic: t}"), []string{"a topic needs its cluster"}},
	{withTable("{flie: t.csv, kye: id}"), []string{`did you mean "file"?`, `did you mean "key"?`}},
	{withTable("{file: t.csv}"), []string{"6:3: table \"t\" needs key"}},
	{withTable("{key: id}"), []string{"needs a source"}},
	{withTable("{file: t, key: id, format: cvs, nulls: NA, zone: Paris}"), []string{`did you mean "csv"?`, "unknown zone"}},
	{withTable("{file: t.json, key: id, refresh: 1h, nulls: NA, retain: 1h}"), []string{"only to sql, http and S3", "only to CSV", "with versions"}},
	{withTable("{file: t.csv, key: id, max_shrink: 120%, time: a, time_format: unixms}"), []string{"0% to 100%", `"unix_ms"?`}},
	{withTable(`{file: "${SPEC_UNSET}", key: id}`), []string{"SPEC_UNSET is not set"}},
	{withTable(`{sql: {url: "sqlite:a", query: "select a::key"}, key: id, on_demand: true}`), []string{"needs :key"}},
	{withTable(`{sql: {url: "sqlite:a", query: "select :a"}, key: [a, b], on_demand: true}`), []string{":b is missing"}},
	{withTable(`{sql: {url: "sqlite:a"}, key: id}`), []string{"needs query or table"}},
	{withTable(`{sql: {url: "sqlite:a", query: q, table: t, slot: s}, key: id}`), []string{"keep one of them", "has follow: true"}},
	{withTable(`{sql: {url: "postgres://h/d", query: q}, key: id, follow: true}`), []string{"name it with sql.table"}},
	{withTable(`{sql: {url: "mysql://h/d", table: t}, follow: true}`), []string{"follow needs PostgreSQL"}},
	{withTable(`{sql: {url: "postgres://h/d", table: t, slot: A}, follow: true, refresh: 1m}`), []string{"lower-case", "that is followed"}},
	{withTable(`{sql: {url: "postgres://h/d", table: t}}`), []string{"needs key"}},
	{`inputs: {a: {sql: {url: "postgres://h/d", table: a, slot: s}, follow: true}, b: {sql: {url: "postgres://h/d", table: b, slot: s}, follow: true}}`, []string{"a slot has one reader"}},
	{cluster + "inputs: {a: {topic: a}}\noutputs: {o: {topic: b}}\ntables: {t: {sql: {url: 'postgres://h/d', table: t, slot: s}, follow: true, time: _source.ts_ms}}", []string{"temporary slots of its own", "its own history"}},
	{withStep("dedupe: {key: [_input, _time]}"), []string{"set: {input: _input}"}}, // the events may have a field _time
	{"inputs: {a: {file: a, time: ts}}\nsteps: [dedupe: {key: [id, _time]}]", []string{"2:28: _time is known only to expressions"}},
	{withTable("{file: t.csv, key: id, encoding: ansi}"), []string{`unknown encoding "ansi"`}},
	{withStep("{filter: a, explode: b}"), []string{"both filter and explode"}},
	{withStep("window: {count: 2, compute: {n: {fn: sum, of: v*2}}}"), []string{"of names a field"}},
	{withStep("set: {x: a * 1,5}"), []string{`7:18: "5" has no value; if the comma before it belongs to the value of x, put that value in quotes`}},
	{withStep("set: {x: max(a, b, c), y: 1}"), []string{`"b" has no value; if the comma`}},
	{withStep("set: {x: 1, y: null, z}"), []string{"z has no value"}},
	{withStep("set:\n    colour: #fff"), []string{"8:12: colour has no value; remove it or give it one, in quotes"}},
	{withStep("{filter: a > 1,5}"), []string{"the value of filter, put that value in quotes"}},
	{withStep("process: {key: k, use: u, with: {rate: 1,5}}"), []string{"the value of rate, put that value in quotes"}},
	{withStep("when: a"), []string{"a step needs one of"}},
	{withStep("filter: ! active"), []string{"leading !"}},
	{withStep("filter: !active"), []string{"leading !"}},
	{withStep("filter: a + ) b"), []string{"7:15: filter:"}},
	{withStep(`filter: '''é'' + ) b'`), []string{"7:20: filter:"}},
	{withStep("filter: |\n    a +\n      ) b"), []string{"9:7: filter:"}},
	{withStep(`filter: lookup("rate", a) != nil`), []string{`did you mean "rates"?`}},
	{withStep(`filter: _input == "ordres"`), []string{`did you mean "orders"?`}},
	{withStep("join: {table: plian, key: a, wait: 5}"), []string{`7:17: there is no table "plian"; did you mean "plain"?`, "not a duration"}},
	{withStep("{join: {table: plain, key: a}, wait: 5s}"), []string{"belongs inside join"}},
	{withStep("join: {table: plain, key: [a, b], or: [{key: [c, d]}]}"), []string{"and has 2", "and has 2"}},
	{withStep("join: {table: plain, key: a, match: range, max_age: 1h}"), []string{"two columns", "needs as_of"}},
	{withStep("join: {table: plain, key: [a, b], match: words}"), []string{"match: words looks up one field"}},
	{withStep("join: {table: plain, key: a, as_of: true}"), []string{"table with versions"}},
	{withStep("join: {table: rates, key: a, as_of: true}"), []string{"needs event times"}},
	{withStep("join: {table: asked, key: a, match: prefix}"), []string{"only match: exact"}},
	{withStep("join: {table: asked, key: a, column: b}"), []string{"only by its key"}},
	{withStep("join: {table: plain, key: a, on_miss: dorp}"), []string{`did you mean "drop"?`}},
	{withStep("join: {table: plain, key: a, wait: 1s}\n- join: {table: plain, key: a, wait: 2s}"), []string{"give one a name"}},
	{withStep("route: lsot\noutputs: {lost: {file: a}, rest: {file: b}}"), []string{`did you mean "lost"?`}},
	{base + "outputs: {a: {file: a}, b: {file: b}}", []string{"set default: true"}},
	{base + "outputs: {a: {file: a, default: true}, b: {file: ./a, default: true}}", []string{"already writes", "only one output"}},
	{base + "outputs: {a: {file: t.csv}}", []string{"read by tables.plain"}},
	{base + "on_error: a\noutputs: {a: {file: a.csv}}", []string{"needs a jsonl output"}},
}

func TestProblems(t *testing.T) {
	for _, c := range wrongPipelines {
		_, err := Parse([]byte(c.text), "p.yaml")
		if err == nil {
			t.Errorf("accepted:\n%s", c.text)
			continue
		}
		lines := strings.Split(err.Error(), "\n")
		ok := len(lines) == len(c.want)
		for i := 0; ok && i < len(lines); i++ {
			ok = strings.Contains(lines[i], c.want[i])
		}
		if !ok {
			t.Errorf("%s\ngot:\n%v\nwant: %q", strings.TrimPrefix(c.text, base), err, c.want)
		}
	}
}

func TestEarlierStepGivesEventTimes(t *testing.T) {
	mustParse(t, withStep("set: {_time: ts}\n- join: {table: rates, key: a, as_of: true}"), "p.yaml")
}

func TestNearest(t *testing.T) {
	names := []string{"id", "key", "customer_id", "on_miss", "time", "time_format"}
	for typed, want := range map[string]string{
		"ID": "id", "kye": "key", "CustomerId": "customer_id", "onmis": "on_miss", "timestamp": "time", "colour": "", "x": "", "": "",
	} {
		if got, ok := Nearest(typed, names); got != want || ok != (want != "") {
			t.Errorf("Nearest(%q) = %q, %v; want %q", typed, got, ok, want)
		}
	}
}
