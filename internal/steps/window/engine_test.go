package window_test

import (
	"bytes"
	"database/sql"
	"encoding/csv"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"example.com/garnish"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/testkit"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// folder is where a pipeline runs on the local runner.
type folder struct {
	testing.TB
	dir string
}

func newFolder(t testing.TB) folder { return folder{t, t.TempDir()} }

func (f folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f folder) write(name, text string) {
	if err := os.WriteFile(f.path(name), []byte(text), 0o600); err != nil {
		f.Fatal(err)
	}
}

func (f folder) lines(name string) []string { return linesOf(string(must(os.ReadFile(f.path(name))))) }

func linesOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

func (f folder) run(text string, options garnish.Options) (stdout string, summary *garnish.Summary, err error) {
	pipeline, err := garnish.Parse([]byte(text), f.path("pipeline.yaml"))
	if err != nil {
		return "", nil, err
	}
	var out bytes.Buffer
	options.Stdout, options.Logger = &out, slog.New(slog.DiscardHandler)
	summary, err = pipeline.Run(f.Context(), options)
	return out.String(), summary, err
}

func (f folder) mustRun(text string, options garnish.Options) (stdout string, summary *garnish.Summary) {
	f.Helper()
	stdout, summary, err := f.run(text, options)
	if err != nil {
		f.Fatal(err)
	}
	return stdout, summary
}

func TestFlightsByHourAndDayEqualSQL(t *testing.T) {
	f, flights := newFolder(t), testkit.Outside(t, "nycflights13", "flights-01.csv")
	f.mustRun(fmt.Sprintf(`
inputs: {flights: {file: %q, time: time_hour, zone: America/New_York}}
steps:
  - window:
      key: origin
      tumble: 1h
      zone: America/New_York
      compute:
        n: {fn: count}
        flown: {fn: count, of: dep_delay}
        miles: {fn: sum, of: distance}
        worst: {fn: max, of: dep_delay}
        carriers: {fn: distinct, of: carrier}
  - copy: hours
  - window: {key: origin, tumble: 1d, zone: America/New_York, compute: {n: {fn: sum, of: n}, miles: {fn: sum, of: miles}, worst: {fn: max, of: worst}}}
outputs: {hours: {file: hours.csv}, days: {file: days.csv}}`, flights), garnish.Options{})

	db := must(sql.Open("sqlite", ":memory:"))
	defer db.Close()
	tx := must(db.Begin())
	must(tx.Exec("create table flights (origin, hour, delay integer, distance integer, carrier)"))
	insert := must(tx.Prepare("insert into flights values (?, ?, nullif(?, 'NA'), ?, ?)"))
	for _, row := range must(csv.NewReader(bytes.NewReader(must(os.ReadFile(flights)))).ReadAll())[1:] {
		must(insert.Exec(row[12], row[18], row[5], row[15], row[9]))
	}
	const format = "%Y-%m-%dT%H:%M:%S-05:00"
	for file, query := range map[string]string{
		"hours.csv": `select concat_ws(',', origin, strftime(?1, hour), strftime(?1, hour, '+1 hour'), count(*), count(delay),
			sum(distance), ifnull(max(delay), ''), count(distinct carrier)) as line from flights group by origin, hour`,
		"days.csv": `select concat_ws(',', origin, strftime(?1, date(hour)), strftime(?1, date(hour), '+1 day'), count(*),
			sum(distance), max(delay)) as line from flights group by origin, date(hour)`,
	} {
		var want string
		if err := tx.QueryRow("select group_concat(line, char(10)) from ("+query+")", format).Scan(&want); err != nil {
			t.Fatal(query, err)
		}
		sameLines(t, f.lines(file)[1:], linesOf(want))
	}
}

func TestWorkersChangeNoFinalAnswer(t *testing.T) {
	for seed, kind := range kinds {
		random, f := rand.New(rand.NewPCG(uint64(seed), 3)), newFolder(t)
		m := randomModel(random, kind)
		m.perKey, m.early = false, true
		var events strings.Builder
		for _, r := range historyFor(m, random, 1500) {
			events.WriteString(r.json(`,"padding":"`+strings.Repeat("x", 500)+`"`) + "\n")
		}
		f.write("in.jsonl", events.String())
		pipeline := "inputs: {in: {file: in.jsonl, time: ts, lateness: 3s}}\nsteps: [{name: w, window: {" + m.settings() + "}}]"
		one, _ := f.mustRun(pipeline, garnish.Options{Workers: 1})
		many, _ := f.mustRun(pipeline, garnish.Options{Workers: 4, StateDir: f.path("state")})
		sameLines(t, lastRevisions(t, linesOf(many)), lastRevisions(t, linesOf(one)))
	}
}

// A last event, which a filter drops, moves the horizon past all windows.
func TestNoStateIsLeftBehindTheHorizon(t *testing.T) {
	for _, first := range kinds[:3] {
		for seed, second := range kinds {
			random, f := rand.New(rand.NewPCG(uint64(seed), 4)), newFolder(t)
			earlier, later := revisingModel(random, first), revisingModel(random, second)
			earlier.perKey, later.perKey = false, false
			readings := append(history(random, 300), reading{key: "last", at: 1_000_000})
			f.write("in.jsonl", strings.Join(asJSON(readings), "\n")+"\n")
			f.mustRun(fmt.Sprintf("inputs: {in: {file: in.jsonl, time: ts, lateness: 3s}}\n"+
				"steps: [filter: k != 'last', {name: a, window: {%s}}, %s, {name: b, window: {%s, ttl: 1h}}]", earlier.settings(), regroup, later.settings()),
				garnish.Options{StateDir: f.path("state")})
			if spaces := f.spacesInState(); len(spaces) > 0 {
				t.Errorf("%s and %s: %q is left in the state", first, second, spaces)
			}
		}
	}
}

func (f folder) spacesInState() []string {
	db := must(state.OpenReadOnly(f.path("state")))
	defer db.Close()
	return must(db.Task(0)).Spaces()
}

func TestColumnsForRevisionsAreThereOnlyIfOneCanOccur(t *testing.T) {
	for _, test := range []struct {
		input, window, state, want string
	}{
		{"", "tumble: 1h", "", "n"},
		{"", "session: 1h", "", "n"},
		{"", "tumble: 1h", "state", "n,_revision"},
		{"", "count: 2", "state", "n,_revision,_deleted"},
		{", lateness: 1s", "count: 2", "", "n"},
		{", lateness: 1s", "session: 1h", "", "n,_revision,_deleted"},
		{", lateness: 1s", "tumble: 1h, allow_late: 0s", "", "n"},
	} {
		f := newFolder(t)
		f.write("in.csv", "ts\n2024-01-01\n")
		var options garnish.Options
		if test.state != "" {
			options.StateDir = f.path(test.state)
		}
		out, _ := f.mustRun(fmt.Sprintf("inputs: {in: {file: in.csv, time: ts%s}}\nsteps: [window: {%s, %s}, filter: _deleted != true]\noutputs: {out: {file: '-', format: csv}}",
			test.input, test.window, count), options)
		if header := linesOf(out)[0]; header != "window_start,window_end,"+test.want {
			t.Errorf("%v: the header is %s", test, header)
		}
	}
}

func TestRevisionsOfOneWindowAreGathered(t *testing.T) {
	for _, kind := range []string{"tumble: 10s", "slide: {size: 10s, every: 10s}", "session: 10s"} {
		readings := []reading{{"a", 0, 1}, {"b", 100, 1}, {"a", 1, 1}, {"a", 2, 1}, {"a", 3, 1}}
		got := runOnFiles(t, ", lateness: 0s", "filter: k == 'a', window: {"+kind+", "+count+"}", readings)
		if len(got) != 2 || !strings.HasSuffix(got[1], `"n":4,"_revision":1}`) {
			t.Errorf("%s: got %q", kind, got)
		}
	}
}

func TestEditsWithClosedWindowsInTheState(t *testing.T) {
	f := newFolder(t)
	options := garnish.Options{StateDir: f.path("state")}
	run := func(day int, steps string) (string, error) {
		f.write(fmt.Sprintf("in-%d.jsonl", day), fmt.Sprintf(`{"ts":"2024-01-0%d","v":2}`+"\n", day))
		out, _, err := f.run("inputs: {in: {file: 'in-*.jsonl', time: ts}}\nsteps: ["+steps+"]", options)
		return out, err
	}
	const week = "window: {tumble: 7d, compute: {%s}}"
	must(run(1, fmt.Sprintf(week, "n: {fn: count}")))
	if out := must(run(2, fmt.Sprintf(week, "renamed: {fn: count}"))); !strings.Contains(out, `"renamed":2,"_revision":1}`) {
		t.Errorf("after renaming, got %s", out)
	}
	// The new step has not seen the result that is retracted.
	if out := must(run(3, fmt.Sprintf(week, "n: {fn: count}")+", window: {tumble: 28d, compute: {n: {fn: sum, of: n}}}")); !strings.Contains(out, `"n":3}`) {
		t.Errorf("with another step, got %s", out)
	}
	options.Reset = []string{"window:28d"}
	if _, err := run(4, fmt.Sprintf(week, "n: {fn: sum, of: v}")); err == nil || !strings.Contains(err.Error(), "--reset window:7d") {
		t.Errorf("with another function, got %v", err)
	}
}

func TestKeysComeOutAsTheyWentIn(t *testing.T) {
	f := newFolder(t)
	f.write("in.jsonl", `{"ts":"2024-01-01","a":{"b":42,"c":"007","d":1},"e.f":true}
{"ts":"2024-01-01","a":{"b":"42","c":"007"},"e.f":true}
{"ts":"2024-01-01","a":{"b":null,"c":"007"},"e.f":true}
{"ts":"0001-01-01","a":{"b":42,"c":"007"},"e.f":true}
`)
	got, summary := f.mustRun("inputs: {in: {file: in.jsonl, time: ts}}\nsteps: [window: {key: [a.b, a.c, e.f], tumble: 1d, "+count+"}]", garnish.Options{})
	sameLines(t, linesOf(got), []string{`{"a":{"b":42,"c":"007"},"e.f":true,"window_start":"2024-01-01T00:00:00Z","window_end":"2024-01-02T00:00:00Z","n":2}`})
	if counts := fmt.Sprint(summary.Steps[0].Counts); counts != "map[late:1 no_key:1 not_final:0 results:1 revised:0]" {
		t.Errorf("the counts are %s", counts)
	}
}

func TestEditsOfHowOpenWindowsAreKept(t *testing.T) {
	f := newFolder(t)
	options := garnish.Options{StateDir: f.path("state"), UntilEnd: true}
	var events string
	run := func(event, settings string) (string, error) {
		events += event + "\n"
		f.write("in.jsonl", events)
		out, _, err := f.run("inputs: {in: {file: in.jsonl, follow: true, time: ts}}\nsteps: [window: {key: k, tumble: 1d, "+settings+"}]", options)
		return out, err
	}
	const ends = "compute: {first: {fn: first, of: v}, last: {fn: last, of: v}}"
	must(run(`{"k":1,"ts":"2024-01-01","v":100}`, ends))
	_, err := run(`{"k":1,"ts":"2024-01-01","v":7}`, "watermark: per_key, compute: {n: {fn: max, of: v}}")
	if err == nil || !strings.Contains(err.Error(), "--reset") {
		t.Errorf("with other functions, got %v", err)
	}
	if out := must(run(`{"k":2,"ts":"2024-01-03","v":1}`, "ttl: 30d, "+ends)); !strings.Contains(out, `"first":100,"last":7`) {
		t.Errorf("with a ttl, got %s", out)
	}
}

func TestAnEditThatWouldSpoilOpenWindowsIsRefused(t *testing.T) {
	f := newFolder(t)
	f.write("in.jsonl", `{"ts":"2024-01-01","v":1}`+"\n")
	options := garnish.Options{StateDir: f.path("state"), UntilEnd: true}
	with := func(compute string) string {
		return "inputs: {in: {file: in.jsonl, follow: true, time: ts}}\nsteps: [window: {tumble: 1d, compute: {" + compute + "}}]"
	}
	f.mustRun(with("n: {fn: count}"), options)
	f.mustRun(with("renamed: {fn: count}"), options)
	_, _, err := f.run(with("n: {fn: sum, of: v}"), options)
	if _, wrong := errors.AsType[garnish.Problems](err); !wrong || !strings.Contains(err.Error(), "--reset window:1d") {
		t.Fatalf("got %v", err)
	}
	options.Reset = []string{"window:1d"}
	f.mustRun(with("n: {fn: sum, of: v}"), options)
}

func TestWrongSettings(t *testing.T) {
	f := newFolder(t)
	f.write("in.csv", "k,v,ts\na,1,2024-01-01\n")
	for settings, want := range map[string]string{
		"key: k":                                                    "needs one of tumble, slide, session or count",
		"tumble: 1h, count: 2":                                      "both tumble and count",
		"slide: {size: 1m, every: 1h}":                              "every is longer than size",
		"count: 2, allow_late: 1m":                                  "no event is late",
		"tumble: 1d, zone: Mars":                                    "unknown zone",
		"tumble: 1d, late: nowhere":                                 "nowhere",
		"tumble: 1d, key: k, compute: {k: {fn: count}}":             "has a field k already",
		"tumble: 1d, compute: {n: {fn: count, over: 1h}}":           "only in features",
		"tumble: 1d, compute: {_revision: {fn: count}}":             "has a field _revision already",
		"tumble: 1d, compute: {_deleted: {fn: count}}":              "has a field _deleted already",
		"session: 1h, offset: 5m":                                   "only to tumble and slide",
		"tumble: 7d, offset: 1mo":                                   "needs windows of months",
		"tumble: 1mo, offset: 30d":                                  "less than 28d",
		"tumble: 1.5mo":                                             "only whole months",
		"tumble: -1h":                                               "cannot be negative",
		"session: 1mo":                                              "not a duration",
		"slide: {size: 1mo, every: 1d}":                             "both size and every in months",
		"tumble: 1d, compute: {n: {fn: count, last_events: 3}}":     "only in features",
		"tumble: 1d, compute: {n: {fn: top, of: .}}":                "needs by",
		"tumble: 1d, compute: {n: {fn: top, of: k, by: vv}}":        `no column "vv"`,
		"tumble: 1d, compute: {n: {fn: top, of: v, n: 5000}}":       "at most 1000",
		"tumble: 1d, compute: {n: {fn: max, of: .}}":                "fn: top, of: ., by",
		"tumble: 1d, compute: {n: {fn: max, of: v, n: 2}}":          "only to fn: top",
		"tumble: 1d, compute: {n: {fn: max, of: v, half_life: 1h}}": "only to fn: count",
		"tumble: 1d, compute: {n: {fn: percentile, of: v}}":         "needs p",
		"tumble: 1d, compute: {n: {fn: percentile, of: v, p: 95}}":  "write 0.95",
		"tumble: 1d, key: kk":                                       `no column "kk"`,
		"tumble: 1d, compute: {total: {fn: sum, of: value}}":        `no column "value"`,
	} {
		if _, _, err := f.run("inputs: {in: {file: in.csv, time: ts}}\nsteps: [window: {"+settings+"}]", garnish.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}

// In the manual, an example is a block of CSV events, a pipeline, and a block of what it writes.
func TestTheManualsExamples(t *testing.T) {
	example := regexp.MustCompile("(?s)```csv\n([^`]*)```\\s*```yaml\n([^`]*)```\\s*```(?:csv|json)\n([^`]*)```")
	for _, page := range []string{"windows.md", "time.md"} {
		found := example.FindAllStringSubmatch(string(must(os.ReadFile("../../../docs/"+page))), -1)
		if len(found) == 0 {
			t.Errorf("%s has no example", page)
		}
		for _, parts := range found {
			f := newFolder(t)
			f.write("events.csv", parts[1])
			if got, _ := f.mustRun(parts[2], garnish.Options{}); got != parts[3] {
				t.Errorf("%s: got\n%swant\n%s", page, got, parts[3])
			}
		}
	}
}

func TestALargeWindowLeavesNoState(t *testing.T) {
	const values = 10_000
	var events strings.Builder
	for i := range values {
		fmt.Fprintf(&events, `{"ts":"2024-01-01T10:00:00Z","v":%d}`+"\n", i)
	}
	events.WriteString(`{"ts":"2024-01-03T10:00:00Z"}` + "\n")
	for _, kind := range []string{"tumble", "session"} {
		f := newFolder(t)
		f.write("in.jsonl", events.String())
		out, _ := f.mustRun("inputs: {in: {file: in.jsonl, time: ts, late_limit: 1d}}\n"+
			"steps: [filter: v != null, window: {"+kind+": 1h, compute: {n: {fn: distinct, of: v}, all: {fn: list, of: v}}}]",
			garnish.Options{StateDir: f.path("state")})
		if spaces := f.spacesInState(); len(spaces) > 0 || len(linesOf(out)) != 1 || !strings.Contains(out, `"n":10000,`) {
			t.Errorf("%s: %q is left in the state, after %.200s", kind, spaces, out)
		}
	}
}
