package event

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// Of two events with the same edits, one is taken apart at a random moment.
func TestADraftIsEditedAsTextIs(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	c := newScanChecker([]string{"a", "b", "c", "id", "", "é", "a.b", "a.b.c", "a.id", "b.c", "c.id", "c.a.b", "b.0", "b.0.a", "a.1.b.c"})
	for range 5000 {
		record := randomObject(random, 4)
		text := c.load(t, record)
		drafted, repeats := text.Fork(), repeatsNames(text.raw)
		for edit, moment := 0, random.IntN(4); edit < 8; edit++ {
			drafted.searchedBytes = 0
			if edit == moment {
				drafted.makeDraft()
			}
			path, value := pick(random, c.paths...), []byte(randomValue(random, 2))
			repeats = repeats || repeatsNames(value)
			switch random.IntN(4) {
			case 0:
				text.Remove(path)
				drafted.Remove(path)
			case 1:
				if len(PutAll(nil, []*Event{drafted}, path, [][]byte{value})) == 0 {
					_ = text.Set(path, value) // it is a top-level field
				}
			default:
				if got, want := drafted.Set(path, value), text.Set(path, value); fmt.Sprint(got) != fmt.Sprint(want) {
					t.Fatalf("setting %s in %s gives %v, want %v", path, text.JSON(), got, want)
				}
			}
			text.searchedBytes = 0
			if text.draft != nil {
				t.Fatal("the model has a draft too")
			}
			got, want := drafted.JSON(), text.JSON()
			if !repeats && !bytes.Equal(got, want) || !reflect.DeepEqual(decoded(t, got), decoded(t, want)) {
				t.Fatalf("%s became %s, want %s", record, got, want)
			}
			if edit >= moment && random.IntN(2) == 0 {
				c.checkFields(t, drafted, c.decode(got))
			}
		}
	}
}

// repeatsNames reports whether any object in value has a name twice. Which of the
// two places the name keeps after an edit is left open.
func repeatsNames(value []byte) bool {
	seen := map[string]bool{}
	for name, inner := range Members(value) {
		if seen[string(Text(name))] || repeatsNames(inner) {
			return true
		}
		seen[string(Text(name))] = true
	}
	return slices.ContainsFunc(slices.Collect(Elements(value)), repeatsNames)
}

func decoded(t *testing.T, text []byte) (value any) {
	if err := json.Unmarshal(text, &value); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return value
}

func TestADraftKeepsRepeatedNamesUntilTheyAreEdited(t *testing.T) {
	c := newScanChecker([]string{"secret"})
	e := c.load(t, `{"d":1,"secret":1,"d":2,"s\u0065cret":2,"secret":3}`)
	e.makeDraft()
	e.Remove(c.paths[0])
	if string(e.JSON()) != `{"d":1,"d":2}` {
		t.Errorf("got %s", e.JSON())
	}
}

func TestCopiesOfADraftAreEditedApart(t *testing.T) {
	c := newScanChecker([]string{"a.b"})
	e, path := c.load(t, `{"a":{"b":1}}`), c.paths[0]
	e.makeDraft()
	mirror, fork := NewBatch(c.batch.layout.Clone()).Mirror(e), e.Fork()
	if err := e.Set(path, []byte("2")); err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprintf("%s %s %s", e.Get(path), fork.Get(path), mirror.Get(path)); got != "2 1 1" {
		t.Errorf("the event, its fork and its mirror have %s", got)
	}
	if fork.draft != nil || mirror.draft != nil {
		t.Error("a copy has a draft of its own")
	}
}

func TestOrdinaryUseMakesNoDraft(t *testing.T) {
	c := newScanChecker([]string{"row", "row.n3"})
	object := func(count int) string { return `{"` + strings.Join(numberedNames(count), `":1,"`) + `":1}` }
	e := c.load(t, object(200))
	for _, path := range []*Path{c.batch.layout.Path("undeclared"), c.batch.layout.Path("another"), c.paths[0]} {
		if err := e.Set(path, []byte(object(10))); err != nil {
			t.Fatal(err)
		}
	}
	for range 100 {
		if got := e.Get(c.paths[1]); string(got) != "1" || e.draft != nil {
			t.Fatalf("got %s, with a draft: %t", got, e.draft != nil)
		}
	}
}

func TestManyFieldsAreNotEachSearchedFor(t *testing.T) {
	for _, prefix := range []string{"", "out."} {
		allocated := func(count int) uint64 {
			names := numberedNames(count)
			for i := range names {
				names[i] = prefix + names[i]
			}
			c := newScanChecker(names)
			e := c.load(t, `{}`)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			for _, path := range c.paths {
				if err := e.Set(path, []byte("1")); err != nil {
					t.Fatal(err)
				}
			}
			runtime.ReadMemStats(&after)

			if size, want := e.Size(), len(e.JSON()); size < want/2 || size > 2*want {
				t.Errorf("an event of %d bytes gives its size as %d", want, size)
			}
			e = c.load(t, string(e.JSON()))
			if slices.ContainsFunc(c.paths, func(p *Path) bool { return string(e.Get(p)) != "1" }) || e.draft == nil {
				t.Errorf("reading %d fields like %s: wrong, or by a search each", count, names[0])
			}
			for _, path := range c.paths {
				e.Remove(path)
			}
			if got := string(e.JSON()); strings.Contains(got, "n") {
				t.Errorf("removing them all leaves %.50s", got)
			}
			return after.TotalAlloc - before.TotalAlloc
		}
		if few, many := allocated(500), allocated(5000); many > 20*few {
			t.Errorf("setting 500 fields like %sn0 takes %d bytes, and 5,000 take %d", prefix, few, many)
		}
	}
}

func TestAnArrayIsTakenApartOnce(t *testing.T) {
	const count = 3000
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf("list.%d.n", i)
	}
	c := newScanChecker(names)
	e := c.load(t, `{"list":[`+strings.Repeat(`{"n":1},`, count)+`2]}`)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for _, path := range c.paths {
		if got, err := e.Get(path), e.Set(path, []byte("3")); string(got) != "1" || err != nil {
			t.Fatalf("%s is %s, and setting it gives %v", path, got, err)
		}
	}
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > count*3000 {
		t.Errorf("each element took %d bytes", allocated/count)
	}
	e.Remove(c.batch.layout.Path("list.1"))
	e.Remove(c.batch.layout.Path(fmt.Sprint("list.", count-2)))
	if want := `{"list":[` + strings.Repeat(`{"n":3},`, count-2) + `2]}`; string(e.JSON()) != want {
		t.Errorf("got %.80s", e.JSON())
	}
}

func TestHiddenFieldsAreNotEachSearchedFor(t *testing.T) {
	const count = 500
	names := numberedNames(count)
	object := func(value string) string { return `{"` + strings.Join(names, `":`+value+`,"`) + `":` + value + `}` }
	c := newScanChecker(nil)
	e := c.load(t, `{}`)
	for _, value := range []string{`"a"`, `"b"`} {
		e.Hidden = []byte(`{"_before":` + object(value) + `}`)
		e.Message = &Message{KeyJSON: []byte(object(value)), Key: []byte("k")}
		for _, name := range names {
			e.Message.Headers = append(e.Message.Headers, Header{Name: name, Value: Text([]byte(value))})
		}
		for _, root := range []string{"_before", KeyName, HeadersName} {
			for _, name := range names {
				if got := e.Get(c.batch.layout.Field(root, name)); string(got) != value {
					t.Fatalf("%s.%s is %s, want %s", root, name, got, value)
				}
			}
			if got := e.Get(c.batch.layout.Field(root, "absent")); got != nil || e.hiddenSearches > 2*maxSearches {
				t.Errorf("%s.absent is %s, after %d searches", root, got, e.hiddenSearches)
			}
		}
	}
}
