package event

import (
	"errors"
	"strings"
	"testing"
)

func TestEdits(t *testing.T) {
	for _, c := range []struct{ in, edits, want string }{
		{`{ "a" : 1.50 }`, `b=2`, `{ "a" : 1.50 ,"b":2}`},
		{`{ }`, `b=2 a=1`, `{ "b":2,"a":1}`},
		{`{"a":1,"b":2}`, `a=3`, `{"a":3,"b":2}`},
		{`{"a":1,"b":2}`, `-a a=3`, `{"b":2,"a":3}`},
		{`{"a":1}`, `b=2 -b -c`, `{"a":1}`},
		{`{"secret":1,"x":2,"s\u0065cret":3}`, `-secret`, `{"x":2}`},
		{`{"a":null}`, `a.b.c=1 d.e=2`, `{"a":{"b":{"c":1}},"d":{"e":2}}`},
		{`{"a":{"b":1,"c":2}}`, `-a.b a.c=3`, `{"a":{"c":3}}`},
		{`{"a":[{"b":1},2,3]}`, `a.0.b=9 -a.1`, `{"a":[{"b":9},3]}`},
		{`{"Sepal.Length":1,"r":{"x.y":2}}`, `Sepal.Length=5 r.x.y=6`, `{"Sepal.Length":5,"r":{"x.y":6}}`},
		{`{"a":"text"}`, `a.b=1`, `cannot set a.b: "b" would be a field of text, not of an object`},
	} {
		for _, sealed := range []bool{false, true} {
			if got := edited(t, c.in, c.edits, sealed); strings.ReplaceAll(got, " ", "") != strings.ReplaceAll(c.want, " ", "") || !sealed && got != c.want {
				t.Errorf("%s after %s (sealed: %t) is %s, want %s", c.in, c.edits, sealed, got, c.want)
			}
		}
	}
}

// edited applies edits written as "path=value" and "-path". With sealed, the
// layout knows none of the paths.
func edited(t *testing.T, in, edits string, sealed bool) string {
	var layout Layout
	if sealed {
		NewBatch(&layout)
	}
	var paths []*Path
	for edit := range strings.FieldsSeq(edits) {
		path, _, _ := strings.Cut(strings.TrimPrefix(edit, "-"), "=")
		paths = append(paths, layout.Path(path))
	}
	e := NewBatch(&layout).Add()
	if err := e.Load([]byte(in)); err != nil {
		t.Fatal(err)
	}
	for i, edit := range strings.Fields(edits) {
		if _, value, set := strings.Cut(edit, "="); !set {
			e.Remove(paths[i])
		} else if err := e.Set(paths[i], []byte(value)); err != nil {
			return err.Error()
		}
	}
	return string(e.JSON())
}

func TestNoEditNestsAnEventTooDeeplyToBeRestored(t *testing.T) {
	nested := func(depth int) []byte { return []byte(strings.Repeat("[", depth) + strings.Repeat("]", depth)) }
	for _, way := range []string{"slot", "rewrite", "draft", "column"} {
		for path, room := range map[string]int{"a": MaxDepth - 1, "a.b.c": MaxDepth - 3, strings.Repeat("a.", MaxDepth-1) + "a": 0} {
			for depth := max(room, 1); depth <= room+1; depth++ {
				layout := new(Layout)
				if way != "rewrite" {
					layout.Path(path)
				}
				batch := NewBatch(layout)
				e, p := batch.Add(), layout.Path(path)
				if err := e.Load([]byte(`{"n":1}`)); err != nil {
					t.Fatal(err)
				}
				if way == "draft" {
					e.makeDraft()
				}
				var err error
				if way != "column" || len(PutAll(nil, []*Event{e}, p, [][]byte{nested(depth)})) > 0 {
					err = e.Set(p, nested(depth))
				}
				if errors.Is(err, errTooDeep) != (depth > room) || (e.Get(p) == nil) != (depth > room) {
					t.Errorf("%s, %d deep at %.10s: got %v", way, depth, path, err)
				}
				if err := new(Restorer).Restore(batch.Add(), e.AppendStored(nil)); err != nil {
					t.Errorf("%s, %d deep at %.10s: %v", way, depth, path, err)
				}
			}
		}
	}
	brackets := `[` + strings.Repeat(`{"a":"[["},`, MaxDepth) + `0]`
	if got := edited(t, `{}`, "a="+brackets, false); got != `{"a":`+brackets+`}` {
		t.Errorf("a wide value gave %.80s", got)
	}
}

func TestKeys(t *testing.T) {
	for value, want := range map[string]string{
		`42`: "42", `42.0`: "42", `4.2e1`: "42", `"42"`: "42", `"4\u0032"`: "42", `"007"`: "007", `"42.0"`: "42.0",
		`-0`: "0", `0.050`: "0.05", `-1E3`: "-1000", `1e999`: "1e999", `true`: "true", `""`: "",
		`123456789012345678901234567890.0`: "123456789012345678901234567890",
	} {
		if got, ok := AppendKey(nil, []byte(value), 0); !ok || string(got) != want {
			t.Errorf("the key of %s is %q, want %q", value, got, want)
		}
	}
	for _, value := range []string{``, `null`, `[1]`, `{}`} {
		if _, ok := AppendKey(nil, []byte(value), 0); ok {
			t.Errorf("%q is a key", value)
		}
	}
	if got, _ := AppendKey([]byte("X"), []byte(`" CAFE\u0301 "`), Trim|Lower|NFC); string(got) != "Xcafé" {
		t.Errorf("normalised to %q", got)
	}
}

func TestCompositeKeys(t *testing.T) {
	key := func(a, b string) []byte {
		key, _ := AppendKeyIn(nil, []byte(`{"a":`+a+`,"b":`+b+`}`), []*Path{ParsePath("a"), ParsePath("b")}, 0)
		return key
	}
	long := strings.Repeat("z", 300)
	ascending := [][]byte{key(`-1.5`, `1`), key(`2`, `9`), key(`2`, `10`), key(`10`, `1`), key(`"a"`, `"bc"`), key(`"ab"`, `"c"`), key(`"`+long+`"`, `1`)}
	for i := 1; i < len(ascending); i++ {
		if CompareKeys(ascending[i-1], ascending[i], 2) >= 0 {
			t.Errorf("%q does not sort before %q", ascending[i-1], ascending[i])
		}
	}
	if got := KeyString(ascending[6], 2); got != long+", 1" {
		t.Errorf("got %q", got)
	}
}
