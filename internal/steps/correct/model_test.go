package correct_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/garnish/garnishtest"
)

// A subject is steps over one table, t, and how to make up its rows. The model is a fresh run
// of the same steps without correct, over the table as it stands and the latest event of each id.
type subject struct {
	name, table, steps, more string
	// row returns a row's text and the parts of its key.
	row func(*rand.Rand) (text string, key []string)
}

func plainRow(r *rand.Rand) (string, []string) {
	key := fmt.Sprint("k", r.IntN(5))
	return fmt.Sprintf(`{"k":%q,"v":%d,"next":"k%d","noise":%d}`, key, r.IntN(3), r.IntN(5), r.IntN(2)), []string{key}
}

func versionedRow(r *rand.Rand) (string, []string) {
	return fmt.Sprintf(`{"k":"k%d","since":%q,"v":%d}`, r.IntN(3), someTime(r), r.IntN(3)), nil
}

func rowOf(keys ...string) func(*rand.Rand) (string, []string) {
	return func(r *rand.Rand) (string, []string) {
		key := keys[r.IntN(len(keys))]
		return fmt.Sprintf(`{"k":%q,"v":%d}`, key, r.IntN(3)), []string{key}
	}
}

func rangeRow(bounds ...string) func(*rand.Rand) (string, []string) {
	return func(r *rand.Rand) (string, []string) {
		a, b, key := r.IntN(len(bounds)), r.IntN(len(bounds)), fmt.Sprint("k", r.IntN(4))
		return fmt.Sprintf(`{"k":%q,"from":%s,"to":%s,"v":%d}`, key, bounds[min(a, b)], bounds[max(a, b)], r.IntN(3)), []string{key}
	}
}

func ruleRow(r *rand.Rand) (string, []string) {
	key := fmt.Sprint("r", r.IntN(3))
	action := []string{`"set":{"flag":"1"}`, `"route":"other"`, `"drop":true`}[r.IntN(3)]
	return fmt.Sprintf(`{"id":%q,"when":"n > %d",%s}`, key, r.IntN(40)-10, action), []string{key}
}

func someTime(r *rand.Rand) string { return fmt.Sprintf("2024-01-01T%02d:00:00Z", r.IntN(8)) }

var addresses = []string{"10.0.0.1", "10.1.2.3", "10.1.9.9", "192.168.0.1", "2001:db8::1", "none"}

func someEvent(r *rand.Rand, id, version int) string {
	first := r.IntN(5)
	return fmt.Sprintf(`{"id":%d,"version":%d,"ts":%q,"k":"k%d","n":%d,"ip":%q,"phone":"4930%d","text":"k%d and k%d","items":["k%d","k%d"]}`,
		id, version, someTime(r), r.IntN(5), r.IntN(40)-10, addresses[r.IntN(len(addresses))], r.IntN(300), r.IntN(5), r.IntN(5), first, (first+1)%5)
}

var subjects = []subject{
	{"fields", "key: k", "- join: {table: t, key: k, fields: [v]}", "", plainRow},
	{"chain", "key: k", "- join: {table: t, key: k, into: a, on_miss: drop}\n- join: {table: t, key: a.next, into: b, on_miss: other}", "", plainRow},
	{"column", "key: k", "- join: {table: t, key: k, column: next, or: [{key: k}]}", "", plainRow},
	{"many", "key: k", "- join: {table: t, key: k, column: next, many: true, fields: [k, v]}", "", plainRow},
	{"each", "key: k", "- join: {table: t, each: items, key: k, fields: [v]}", "", plainRow},
	{"lookup", "key: k", "- {route: other, when: 'lookup(\"t\", k).v == 1'}\n- filter: 'lookup(\"t\", k).v != 2'", "", plainRow},
	{"explode", "key: k", "- explode: items\n- join: {table: t, key: items, fields: [v], on_miss: drop}", "", plainRow},
	{"copy", "key: k", "- copy: other\n- join: {table: t, key: k, fields: [v]}", "", plainRow},
	{"branch", "key: k", "- join: {table: t, key: k, fields: [next], on_miss: drop}\n- copy: other", ", steps: [join: {table: t, key: t.next, into: b, on_miss: drop}]", plainRow},
	{"sharded", "key: k, sharded: true", "- join: {table: t, key: k, into: a}\n- join: {table: t, key: a.next, into: b}", "", plainRow},
	{"as of", "key: k, time: since", "- join: {table: t, key: k, as_of: true, max_age: 3h, fields: [v]}", "", versionedRow},
	{"before", "key: k, time: since", "- join: {table: t, key: k, as_of: before, many: true, max_age: 3h}", "", versionedRow},
	{"latest version", "key: k, time: since", "- join: {table: t, key: k}", "", versionedRow},
	{"cidr", "key: k", "- join: {table: t, key: ip, match: cidr}", "", rowOf("10.0.0.0/8", "10.1.0.0/16", "10.1.2.3/32", "0.0.0.0/0", "2001:db8::/32")},
	{"prefix", "key: k", "- join: {table: t, key: phone, match: prefix}", "", rowOf("4", "4930", "49301", "493012", "49302", "5")},
	{"range", "key: k", "- join: {table: t, key: n, match: range, column: [from, to]}", "", rangeRow("-5", "0", "7.5", "20", "29")},
	{"range of texts", "key: k", "- join: {table: t, key: phone, match: range, column: [from, to]}", "", rangeRow(`"4930+"`, `"49301z"`, `"49302z"`, `"z"`)},
	{"words", "key: k", "- join: {table: t, key: text, match: words}", "", plainRow},
	{"rules", "key: id", "- rules: {table: t}\n- {route: other, when: n == 1000}", "", ruleRow},
}

func (s subject) open(t *testing.T, correct string, tasks int) *garnishtest.Tester {
	other := ""
	if strings.Contains(s.steps, "other") {
		other = "\n  other: {file: other.jsonl" + s.more + "}"
	}
	const text = "inputs:\n  in: {time: ts%s}\ntables:\n  t: {%s}\nsteps:\n%s\noutputs:\n  out: {file: out.jsonl, default: true}%s\n"
	return garnishtest.Parse(t, fmt.Sprintf(text, correct, s.table, s.steps, other), garnishtest.Options{Tasks: tasks})
}

// result is an event as a reader that upserts sees it.
type result struct {
	ID       int             `json:"id"`
	Version  int             `json:"version"`
	Items    json.RawMessage `json:"items"`
	Revision int             `json:"_revision"`
	Deleted  bool            `json:"_deleted"`
	row      string
	text     string // without the last two
}

func (s subject) take(t *testing.T, p *garnishtest.Tester) (results []result) {
	outputs := []string{"out"}
	if strings.Contains(s.steps, "other") {
		outputs = append(outputs, "other")
	}
	for _, output := range outputs {
		for _, line := range p.Output(output) {
			var r result
			if err := json.Unmarshal([]byte(line), &r); err != nil {
				t.Fatal(err)
			}
			r.row = fmt.Sprint(output, " ", r.ID)
			if s.name == "explode" {
				r.row += string(r.Items)
			}
			r.text = strings.NewReplacer(fmt.Sprintf(`,"_revision":%d`, r.Revision), "", `,"_deleted":true`, "").Replace(line)
			results = append(results, r)
		}
	}
	return results
}

// reader upserts and deletes, and objects to whatever changes nothing or is out of turn.
type reader struct {
	rows      map[string]string
	revisions map[int]int // the last of each version of an event
}

func (r reader) read(t *testing.T, results []result) {
	reached := map[int]int{}
	for _, got := range results {
		switch old := r.rows[got.row]; {
		case got.Deleted && old != got.text:
			t.Fatalf("%s is deleted, and %s stands", got.text, old)
		case !got.Deleted && old == got.text:
			t.Fatalf("revision %d changes nothing in %s", got.Revision, old)
		case got.Revision > 0 && got.Revision != r.revisions[got.Version]+1:
			t.Fatalf("revision %d of %s follows %d", got.Revision, got.text, r.revisions[got.Version])
		}
		reached[got.Version] = got.Revision
		r.rows[got.row] = got.text
		if got.Deleted {
			delete(r.rows, got.row)
		}
	}
	maps.Copy(r.revisions, reached)
}

func TestLastRevisionsEqualAFreshRun(t *testing.T) {
	for seed, s := range subjects {
		t.Run(s.name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(seed), 1))
			corrected, fresh := s.open(t, ", correct: {id: id, for: 7d}", 2), s.open(t, "", 1)
			got := reader{rows: map[string]string{}, revisions: map[int]int{}}
			events := map[int]string{}
			revised := false
			for turn := range 80 {
				switch row, key := s.row(random); {
				case turn%20 == 19:
					corrected.Crash()
				case turn > 0 && random.IntN(2) == 0:
					id := random.IntN(12)
					events[id] = someEvent(random, id, turn)
					corrected.Send("in", events[id])
				case turn > 0 && key != nil && random.IntN(4) == 0:
					corrected.Delete("t", key...)
					fresh.Delete("t", key...)
				default:
					corrected.Put("t", row)
					fresh.Put("t", row)
				}
				results := s.take(t, corrected)
				revised = revised || slices.ContainsFunc(results, func(r result) bool { return r.Revision > 0 && !r.Deleted })
				got.read(t, results)

				want := map[string]string{}
				fresh.Send("in", slices.Collect(maps.Values(events))...)
				for _, r := range s.take(t, fresh) {
					want[r.row] = r.text
				}
				if !maps.Equal(got.rows, want) {
					t.Fatalf("after turn %d a reader has\n%v\nand a fresh run gives\n%v", turn, got.rows, want)
				}
			}
			if !revised {
				t.Error("nothing was revised")
			}
		})
	}
}

func TestAVersionThatFallsDueRevises(t *testing.T) {
	p := subjects[slices.IndexFunc(subjects, func(s subject) bool { return s.name == "latest version" })].open(t, ", correct: {id: id, for: 7d}", 1)
	soon := p.Now().Add(time.Minute).Format(time.RFC3339)
	p.Put("t", `{"k":"a","since":"2024-01-01","v":1}`, fmt.Sprintf(`{"k":"a","since":%q,"v":2}`, soon))
	p.Send("in", `{"id":1,"ts":"2024-01-02","k":"a"}`)
	p.Advance(time.Minute)
	if got := p.Output("out"); len(got) != 2 || !strings.HasSuffix(got[1], `"v":2},"_revision":1}`) {
		t.Errorf("got %q", got)
	}
}
