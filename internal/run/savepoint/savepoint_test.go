package savepoint

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"pgregory.net/rapid"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/state/waitqueue"
	"example.com/garnish/internal/task/operator"
)

var savedSteps = Steps{{ID: "one", Kind: "process", Key: []string{"a"}}, {ID: "two", Kind: "process", Key: []string{"a", "b"}}, {ID: "wait", Kind: "join"}}

type failer interface{ Fatal(...any) }

func check(t failer, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func stream(records []Record) Records {
	return func(yield func(*Record, error) bool) {
		for i := range records {
			if !yield(&records[i], nil) {
				return
			}
		}
	}
}

// spell returns a text for each record, that differs if anything in them does.
func spell(t failer, records Records) (texts []string) {
	for record, err := range records {
		check(t, err)
		texts = append(texts, fmt.Sprintf("%s %q", record.Owner, record.appendFrame(nil)))
	}
	return texts
}

var (
	anyBytes = rapid.OneOf(rapid.SliceOfN(rapid.Byte(), 0, 6), rapid.Map(rapid.SampledFrom([]string{
		"", "null", `{"a": [1.0, 1e400]}`, " 1", "[\n]", `"<é>"`, "\"\xff\"", "50%", "\x01a\x01b", "\x81\x00a\x00", "\uFFFD",
	}), func(text string) []byte { return []byte(text) }))
	anyTime = rapid.OneOf(rapid.SampledFrom([]event.Time{event.NoTime, event.MinTime, 0, event.MaxTime}), rapid.Map(rapid.Int64(), func(n int64) event.Time { return event.Time(n) }))
)

func drawRecords(t *rapid.T) (records []Record) {
	for range rapid.IntRange(0, 12).Draw(t, "entries") {
		e := state.Entry{
			Kind:  rapid.SampledFrom([]state.EntryKind{state.KeyedEntry, state.TimerEntry, state.LocalEntry}).Draw(t, "kind"),
			Key:   anyBytes.Draw(t, "key"),
			Piece: anyBytes.Draw(t, "piece"), Value: anyBytes.Draw(t, "value"), Queue: rapid.Byte().Draw(t, "queue"), At: anyTime.Draw(t, "at"),
		}
		records = append(records, Record{Owner: rapid.SampledFrom(savedSteps[:2]).Draw(t, "step").ID, Entry: e})
	}
	for i := range rapid.IntRange(0, 6).Draw(t, "parked") {
		p := operator.SavedEvent{Event: drawEvent(t, i), Since: waitqueue.Moment{Wall: event.Time(i), Event: anyTime.Draw(t, "since")}, Due: event.NoTime}
		switch rapid.IntRange(0, 2).Draw(t, "wait") {
		case 0:
			p.Due, p.OrderLine = event.Time(i), []byte("dx")
		case 1:
			p.OrderLine, p.KeyLine, p.Superseded = []byte("ox"), []byte("k\x00y"), rapid.Bool().Draw(t, "superseded")
		}
		records = append(records, Record{Owner: "wait", Entry: state.Entry{Kind: ParkedEvent}, Parked: p})
	}
	return records
}

func drawEvent(t *rapid.T, line int) []byte {
	e := event.NewBatch(new(event.Layout)).Add()
	check(t, e.Load([]byte(rapid.SampledFrom([]string{`{}`, `{"a": 1.50, "b":"<\u00e9>"}`, "{\"a\":\r1}"}).Draw(t, "text"))))
	e.Time, e.Watermark, e.Input = anyTime.Draw(t, "time"), anyTime.Draw(t, "watermark"), "in"
	e.Place = event.Place{Origin: string(anyBytes.Draw(t, "origin")), Line: int64(line)}
	if rapid.Bool().Draw(t, "message") {
		e.Hidden = []byte(`{"_op":"c"}`)
		e.Message = &event.Message{Key: anyBytes.Draw(t, "key"), KeyJSON: []byte(`{"id":1}`), Timestamp: anyTime.Draw(t, "timestamp"),
			Headers: []event.Header{{Name: string(anyBytes.Draw(t, "header"))}, {Name: "h", Value: anyBytes.Draw(t, "value")}}}
	}
	return e.AppendStored(nil)
}

func scratch(t testing.TB) *state.DB {
	db, err := state.Open(t.TempDir(), state.Options{Scratch: true})
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	return db
}

// wipe empties stores that are closed, so that a database serves many rounds.
func wipe(t failer, stores ...*state.Store) {
	for _, store := range stores {
		check(t, store.Wipe())
		store.Close()
	}
}

// spread loads records into some tasks, whose stores are numbered from first.
func spread(t *rapid.T, db *state.DB, first, tasks int, records Records) *Contents {
	contents := new(Contents)
	for number := range tasks {
		task := newTask(t, db, first+number)
		task.OwnsKey = func(key []byte) bool { return state.KeyGroup(key)%tasks == number }
		task.OwnsEvent = func(e *event.Event) bool { return int(e.Place.Line)%tasks == number }
		check(t, errors.Join(task.Load(t.Context(), records), task.Commit()))
		contents.Stores = append(contents.Stores, task.Store)
	}
	return contents
}

func newTask(t *rapid.T, db *state.DB, number int) Task {
	store, err := db.Task(number)
	check(t, err)
	t.Cleanup(func() { wipe(t, store) })
	return Task{
		Store: store, Steps: map[string]operator.Stateful{"one": nil, "two": nil, "wait": nil}, Layout: new(event.Layout),
		Commit: func() error { return store.Commit(false) },
	}
}

func save(t failer, records Records) []byte {
	var file bytes.Buffer
	check(t, Write(&file, Header{Steps: savedSteps, Progress: &Progress{Watermark: TimeOf(5)}}, records))
	return file.Bytes()
}

func open(content []byte) (*File, error) { return Open(bytes.NewReader(content), int64(len(content))) }

func TestStateSurvivesASavepointIntoAnyNumberOfTasks(t *testing.T) {
	db := scratch(t)
	rapid.Check(t, func(t *rapid.T) {
		records := drawRecords(t)
		want := spell(t, spread(t, db, 0, 1, stream(records)).Records(savedSteps...))
		saved, err := open(save(t, spread(t, db, 10, rapid.IntRange(1, 4).Draw(t, "before"), stream(records)).Records(savedSteps...)))
		check(t, err)
		if saved.Progress.Watermark.Value() != 5 {
			t.Fatalf("the header is %+v", saved.Header)
		}
		got := spell(t, spread(t, db, 20, rapid.IntRange(1, 3).Draw(t, "after"), saved.Records).Records(savedSteps...))
		waiting := func(text string) bool { return !strings.Contains(text, "wait ") || strings.Contains(text, "dx") }
		if g, w := slices.DeleteFunc(slices.Clone(got), waiting), slices.DeleteFunc(slices.Clone(want), waiting); !slices.Equal(g, w) {
			t.Fatalf("the events that wait for rows are\n%q, want\n%q", g, w)
		}
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Fatalf("got\n%q, want\n%q", got, want)
		}
	})
}

func TestAMapOfTheTaskComesWholeFromOneTask(t *testing.T) {
	db, contents := scratch(t), new(Contents)
	for number, pieces := range [][]string{{"mseen\x00", "mseen\x00:a"}, {"mseen\x00", "mseen\x00:b", "lown\x00", "lown\x00:c"}} {
		store, err := db.Task(number)
		check(t, err)
		defer store.Close()
		for _, piece := range pieces {
			store.Space("one").Local().Set([]byte(piece), []byte("1"))
		}
		check(t, store.Commit(false))
		contents.Stores = append(contents.Stores, store)
	}
	var got []string
	for record, err := range contents.Records(savedSteps[0]) {
		check(t, err)
		got = append(got, string(record.Piece))
	}
	if want := []string{"mseen\x00", "mseen\x00:a", "lown\x00", "lown\x00:c"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnExportImportsToTheSameState(t *testing.T) {
	db, staging := scratch(t), scratch(t)
	rapid.Check(t, func(t *rapid.T) {
		contents := spread(t, db, 0, 1, stream(drawRecords(t)))
		var text bytes.Buffer
		check(t, errors.Join(ExportHeader(&text, savedSteps, &Progress{}), Export(&text, savedSteps, contents.Records(savedSteps...))))
		for line := range bytes.Lines(text.Bytes()) {
			if !json.Valid(line) {
				t.Fatalf("%s is no JSON", line)
			}
		}
		lines, err := ReadImport(t.Context(), &text, "lines", nil, true, staging)
		check(t, err)
		defer wipe(t, lines.records, lines.keys)
		target := newTask(t, db, 1)
		for range 2 { // the second time changes nothing
			check(t, errors.Join(lines.Apply(t.Context(), target), target.Commit()))
			got, want := spell(t, (&Contents{Stores: []*state.Store{target.Store}}).Records(savedSteps...)), spell(t, contents.Records(savedSteps...))
			if !slices.Equal(got, want) {
				t.Fatalf("got\n%q, want\n%q", got, want)
			}
		}
	})
}

func TestAnyDamageIsRefused(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		content := save(t, stream(drawRecords(t)))
		at := rapid.IntRange(0, len(content)-1).Draw(t, "at")
		flipped := slices.Clone(content)
		flipped[at] ^= byte(rapid.IntRange(1, 255).Draw(t, "bits"))
		for _, damaged := range [][]byte{flipped, content[:at], slices.Delete(slices.Clone(content), at, at+1), append(content, 0)} {
			if _, err := open(damaged); err == nil {
				t.Fatalf("damage at byte %d went unnoticed", at)
			}
		}
	})
}

func TestANewerSavepointIsRefused(t *testing.T) {
	if _, err := open([]byte(magic + "4\nanything")); err == nil || !strings.Contains(err.Error(), "format 4") {
		t.Errorf("got %v", err)
	}
}

func TestATableFileStaysInItsFolder(t *testing.T) {
	saved, err := open(save(t, stream([]Record{{Owner: "../escaped/manifest", Entry: state.Entry{Kind: TableBytes}}})))
	check(t, err)
	if err := saved.RestoreTables(t.TempDir()); !errors.Is(err, errDamaged) {
		t.Errorf("got %v", err)
	}
}

func TestABadLineIsNamed(t *testing.T) {
	for line, want := range map[string]string{
		`{"step":"one"`:       "not a JSON object",
		`{"garnish_state":4}`: "format 4",
		`{"key":1}`:           "names no step",
		`{"step":"three"}`:    "those that do are: one, two, wait",
		`{"step":"one","key":1,"piece":"p","valeu":1}`:                  `unknown field "valeu"`,
		`{"step":"one","key":1,"piece":"p"}`:                            "no value",
		`{"step":"one","key":null,"piece":"p","value":1}`:               "is no key",
		`{"step":"one","key":1,"piece":"5%","value":1}`:                 "%25",
		`{"step":"one","key":1,"piece":2,"value":1}`:                    "piece cannot be",
		`{"step":"one","key":1,"value":1}`:                              "a key and a piece",
		`{"step":"one","key":1,"piece":"","value":1,"value_base64":""}`: "both",
		`{"step":"two","key":1,"piece":"p","value":1}`:                  "is a, b",
		`{"step":"one","key":1,"timer":"noon","queue":"T"}`:             "no time",
		`{"step":"one","key":1,"timer":"2024-01-01T00:00:00Z"}`:         "a queue",
		`{"step":"one","parked":{}}`:                                    "no join",
		`{"step":"wait","local":"x","value":1}`:                         "is a join",
		`{"step":"wait","parked":[]}`:                                   "the parked event",
		`{"step":"wait","parked":{},"hidden":1}`:                        "hidden",
	} {
		var got error
		for _, got = range (&Import{known: savedSteps}).parse(strings.NewReader("\uFEFF\r\n"+line), "lines") {
			continue
		}
		if got == nil || !strings.HasPrefix(got.Error(), "lines:2: ") || !strings.Contains(got.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, got, want)
		}
	}
}

// FuzzFrames gives its input a right checksum, to reach the code behind that.
func FuzzFrames(f *testing.F) {
	var frames bytes.Buffer
	check(f, writeFrames(&frames, Header{Steps: savedSteps}, stream([]Record{
		{Owner: "one", Entry: state.Entry{Kind: state.TimerEntry, Key: []byte("k"), Piece: []byte("t")}},
		{Owner: "wait", Entry: state.Entry{Kind: ParkedEvent}, Parked: operator.SavedEvent{Event: []byte{1}}},
	})))
	f.Add(frames.Bytes())
	packer, err := zstd.NewWriter(nil)
	check(f, err)
	f.Fuzz(func(t *testing.T, frames []byte) {
		content := packer.EncodeAll(frames, []byte(magic+"1\n"))
		sum := sha256.Sum256(content)
		saved, err := open(append(content, sum[:]...))
		if err != nil {
			return
		}
		for record, err := range saved.Records {
			if err == nil && !new(Record).parseFrame(record.appendFrame(nil)) {
				t.Fatalf("%+v cannot be read again", record)
			}
		}
	})
}

func FuzzLines(f *testing.F) {
	f.Add(`{"step":"two","key":["a",1.0],"piece":"v%00","value":{"n":1}}`)
	f.Add(`{"step":"one","key_base64":"/w==","timer":"2024-05-01T12:00:00+02:00","queue":"T","tag":"x"}`)
	f.Add(`{"step":"wait","parked":{"a":1},"message":{"key":"k","headers":[{"name":"h"}]},"key_line":"k"}`)
	f.Add(`{"garnish_state":1,"progress":{"watermark":null,"inputs":[{"name":"in","partitions":[{"offset":1}]}]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		for record, err := range (&Import{known: savedSteps}).parse(strings.NewReader(text), "lines") {
			if err != nil {
				return
			}
			var again strings.Builder
			check(t, Export(&again, savedSteps, stream([]Record{*record})))
			got, want := spell(t, (&Import{known: savedSteps}).parse(strings.NewReader(again.String()), "again")), spell(t, stream([]Record{*record}))
			if !slices.Equal(got, want) {
				t.Fatalf("%s became %q, want %q", again.String(), got, want)
			}
		}
	})
}
