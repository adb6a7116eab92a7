package launch_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/garnish/internal/app/launch"
	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/config"
)

// everyStep has every step that needs no state. The output "joined" sees the
// first two joins alone, for the model to be compared with.
const everyStep = `
inputs:
  web: {file: web.jsonl, time: t, time_format: unix, where: n % 11 != 0}
  shop: {file: shop.csv, time: t, time_format: unix, set: {user: "user ?? 3"}}
tables:
  users: {file: users.jsonl, key: id}
  rates: {file: rates.csv, key: id, time: since, time_format: unix, delete_when: rate == null}
steps:
  - join: {table: users, key: user, into: who}
  - join: {table: rates, key: user, as_of: true, into: ., fields: [rate]}
  - copy: joined
  - join: {table: users, key: who.team, column: team, many: true, into: team, fields: [id]}
    when: n % 3 == 0
  - join: {table: users, each: items, key: by, into: seller}
  - filter: n % 7 != 0
  - explode: items
    when: items != null
  - set: {cost: items.count * rate, from: _input}
  - remove: [team, who.team]
    when: n % 2 == 0
  - route: flat
    when: cost > 1000 or _input == "shop"
  - join: {table: users, key: items.by, or: [{key: user}], into: last, on_miss: misses}
outputs:
  all: {file: out/all.jsonl, default: true}
  joined: {file: out/joined.jsonl}
  flat: {file: out/flat.csv}
  misses: {file: out/misses.jsonl}
  bad: {file: out/bad.jsonl}
`

// dirtyWorld is random files, and what they mean to a naive model of the joins.
type dirtyWorld struct {
	dir      string
	names    map[int]string
	versions map[int][]rateVersion // in the order of the file
	orders   map[int]dirtyOrder    // those that must reach "joined", by n
}

type rateVersion struct{ since, rate int } // a rate of 0 is a delete

type dirtyOrder struct{ user, time int } // a negative user is no key

func newDirtyWorld(t *testing.T, seed uint64) *dirtyWorld {
	const keys, count = 40, 400
	w := &dirtyWorld{dir: t.TempDir(), names: map[int]string{}, versions: map[int][]rateVersion{}, orders: map[int]dirtyOrder{}}
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	spell := func(key int) string { return fmt.Sprintf(pick(`%d`, `"%d"`, `%d.0`, `%de0`), key) }
	var users, rates, web, shop strings.Builder
	for row := range keys {
		id := random.IntN(keys)
		w.names[id] = fmt.Sprint("Zoë ", row)
		fmt.Fprintf(&users, `{"id":%s,"name":"%s","team":%d}`+"\n", spell(id), w.names[id], random.IntN(5))
	}
	rates.WriteString("id,since,rate\n")
	for range 3 * keys {
		id, v := random.IntN(keys), rateVersion{since: 20 * random.IntN(20), rate: 100 * random.IntN(6)}
		w.versions[id] = append(w.versions[id], v)
		fmt.Fprintf(&rates, "%d,%d,%s\n", id, v.since, strings.TrimPrefix(fmt.Sprint(v.rate), "0"))
	}
	shop.WriteString("n,t,user,note\r\n")
	for n := range count {
		o := dirtyOrder{user: random.IntN(keys), time: n + random.IntN(20)}
		switch kind := random.IntN(40); {
		case kind == 0 && n > count/2:
			web.WriteString(pick(`{"n":1,"t":`, `[]`, "{\"n\":\"\xff\"}", `{"n":1,"t":"soon"}`) + "\n")
		case kind == 1 && n > count/2:
			shop.WriteString("1,2,3,4,5\r\n")
		case kind < 14:
			fmt.Fprintf(&shop, "%d,%d,%d,%s\r\n", n, o.time, o.user, pick(``, `plain`, `"a,""b"""`, "\"two\r\nlines\"", `=1`))
			w.orders[n] = o
		default:
			user := `"user":` + spell(o.user)
			if random.IntN(10) == 0 {
				user, o.user = pick(`"user":null`, `"note":"\\\"}"`), -1
			}
			items := pick(`null`, `[]`, `[{"by":1,"count":2}]`, `[{"by":"2","count":9}, {"by":99,"count":1},{}]`)
			fmt.Fprintf(&web, `{"n":%d,%s"t":%d,%s,"items":%s}%s`, n, pick("", " "), o.time, user, items, pick("\n", "\r\n", "\n\n"))
			if n%11 != 0 {
				w.orders[n] = o
			}
		}
	}
	fmt.Fprintf(&web, `{"n":%d,"t":1,"items":[{"count":1},{"count":[]}],"user":"none","rate":1}`+"\n{", count+1)
	w.orders[count+1] = dirtyOrder{user: keys, time: 1}
	for name, text := range map[string]*strings.Builder{"users.jsonl": &users, "rates.csv": &rates, "web.jsonl": &web, "shop.csv": &shop} {
		if err := os.WriteFile(filepath.Join(w.dir, name), []byte(text.String()), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return w
}

// run returns the text of each output, and of the error.
func (w *dirtyWorld) run(t *testing.T, text string, workers, chunkBytes int) map[string]string {
	t.Helper()
	pipeline, err := config.Parse([]byte(text), filepath.Join(w.dir, "pipeline.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	e, err := launch.New(pipeline, launch.Options{Workers: workers, ChunkBytes: chunkBytes, Options: plan.Options{Log: slog.New(slog.DiscardHandler)}})
	if err != nil {
		t.Fatal(err)
	}
	results := map[string]string{}
	if _, err := e.Run(t.Context()); err != nil {
		results["error"] = err.Error()
	}
	for _, output := range pipeline.Outputs {
		written, err := os.ReadFile(output.File)
		if err != nil {
			t.Fatal(err, results["error"])
		}
		results[output.Name] = string(written)
		if err := os.Remove(output.File); err != nil { // or a run that fails would leave it as it is
			t.Fatal(err)
		}
	}
	return results
}

// joinResult is what the first two joins give an event.
type joinResult struct {
	Who  struct{ Name string }
	Rate int
	Miss struct{ Who, Rates string } `json:"_miss"`
}

func (w *dirtyWorld) model(o dirtyOrder) (r joinResult) {
	if o.user < 0 {
		r.Miss.Who, r.Miss.Rates = "no_key", "no_key"
		return r
	}
	if r.Who.Name = w.names[o.user]; r.Who.Name == "" {
		r.Miss.Who = "unknown_key"
	}
	inForce := rateVersion{since: -1}
	for _, v := range w.versions[o.user] {
		if inForce.since <= v.since && v.since <= o.time {
			inForce = v
		}
	}
	switch r.Rate = inForce.rate; {
	case len(w.versions[o.user]) == 0:
		r.Miss.Rates = "unknown_key"
	case inForce.since < 0:
		r.Miss.Rates = "not_yet_valid"
	case inForce.rate == 0:
		r.Miss.Rates = "deleted"
	}
	return r
}

func TestJoinsAgreeWithANaiveModel(t *testing.T) {
	for seed := range uint64(10) {
		w := newDirtyWorld(t, seed)
		for line := range strings.Lines(w.run(t, everyStep+"on_error: bad", 3, 700)["joined"]) {
			var got struct {
				N int
				joinResult
			}
			if err := json.Unmarshal([]byte(line), &got); err != nil {
				t.Fatal(err)
			}
			o, expected := w.orders[got.N]
			if want := w.model(o); !expected || got.joinResult != want {
				t.Fatalf("seed %d: got %swant %+v (expected at all: %t)", seed, line, want, expected)
			}
			delete(w.orders, got.N)
		}
		if len(w.orders) > 0 {
			t.Fatalf("seed %d: lost %v", seed, w.orders)
		}
	}
}

func TestOutputDoesNotDependOnWorkersOrBatches(t *testing.T) {
	for seed := range uint64(3) {
		w := newDirtyWorld(t, seed)
		for empty, text := range map[string]string{"error": everyStep + "on_error: bad", "bad": everyStep} {
			want := w.run(t, text, 1, 0)
			for _, name := range []string{"all", "joined", "flat", "misses", "bad", "error"} {
				if (want[name] == "") != (name == empty) {
					t.Fatalf("seed %d: only %s should be empty, and %s is %.200q (%s)", seed, empty, name, want[name], want["error"])
				}
			}
			for _, c := range []struct{ workers, chunkBytes int }{{1, 1}, {4, 1}, {2, 2}, {3, 63}, {8, 500}, {2, 4096}, {5, 0}} {
				if got := w.run(t, text, c.workers, c.chunkBytes); !maps.Equal(got, want) {
					t.Fatalf("seed %d, %+v: %s", seed, c, firstDifference(got, want))
				}
			}
		}
	}
}

func firstDifference(got, want map[string]string) string {
	for name, text := range want {
		at := 0
		for at < min(len(text), len(got[name])) && text[at] == got[name][at] {
			at++
		}
		if text != got[name] {
			return fmt.Sprintf("%s differs at byte %d: got %.200q, want %.200q", name, at, got[name][at:], text[at:])
		}
	}
	return "the run failed: " + got["error"]
}
