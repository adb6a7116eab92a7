package event

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

var scanSeeds = []string{
	`{}`, `{"a":1}`, ` {"a":1} `, `{"a": "x", "id": -0.50, "b": [1, {"a": 2}], "c": null}`,
	`{"id":0,"a":"","b":true,"c":false,"":1e5,"exactly15_bytes":7,"exactly_16_bytes":"y"}`,
	`{"a":1,"a":"two","\u0069d":"\n\ud83d\ude00é","a_name_that_is_longer_than_a_vector":12345678901234567890123456789012345}`,
	`{"a":"` + strings.Repeat("long ", 20) + `","id":0.1234567890123456789012345678901234567890}`,
	`{` + strings.Repeat(`"a":1,`, 70) + `"id":2}`,
	`{"a":01}`, `{"a":1.}`, `{"a":-}`, `{"a":1,}`, `{"a":tru}`, `{"a":"x}`, `{"a":1}}`, `{"a":1}{"b":2}`, "{\"a\":\"\xff\"}", `[1]`, ``,
}

// The second layout has a long name, which makes the vector scan take fewer.
var scanLayouts = [][]string{
	{"a", "b", "c", "id", "", "exactly15_bytes"},
	{"a", "id", "exactly_16_bytes", "a_name_that_is_longer_than_a_vector", "é", `"`},
}

type scanChecker struct {
	batch *Batch
	paths []*Path
}

func newScanCheckers() (checkers []scanChecker) {
	for _, names := range scanLayouts {
		var (
			layout Layout
			paths  []*Path
		)
		for _, name := range names {
			paths = append(paths, layout.Field(name))
		}
		checkers = append(checkers, scanChecker{NewBatch(&layout), paths})
	}
	return checkers
}

// check holds the scanner to the standard library, with whatever follows the
// text in memory trying to complete it.
func (c scanChecker) check(t *testing.T, text []byte) {
	valid := json.Valid(text) && utf8.Valid(text)
	if err := Validate(text); (err == nil) != valid && bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) <= MaxDepth {
		t.Fatalf("Validate(%q) = %v", text, err)
	}
	var want map[string]json.RawMessage
	isObject := Validate(text) == nil && json.Unmarshal(text, &want) == nil && want != nil
	for _, after := range []string{"", " ", `"}`, `1`, `,"a":9}`} {
		padded := append(bytes.Clone(text), strings.Repeat(after, 64)...)
		c.batch.Reset()
		e := c.batch.Add()
		if err := e.Load(padded[:len(text):len(padded)]); (err == nil) != isObject {
			t.Fatalf("Load(%q) before %q = %v", text, after, err)
		} else if err != nil {
			continue
		}
		for _, path := range c.paths {
			got := e.Get(path)
			if !bytes.Equal(got, want[path.String()]) || !bytes.Equal(got, Member(e.JSON(), path.String())) {
				t.Fatalf("%q in %q is %q, want %q", path, text, got, want[path.String()])
			}
			keys, _ := KeysOf(nil, nil, []*Event{e}, path, 0)
			if key, _ := AppendKey(nil, got, 0); !bytes.Equal(keys[0], key) {
				t.Fatalf("the key %q in %q is %q, want %q", path, text, keys[0], key)
			}
			var decoded string
			if json.Unmarshal(got, &decoded) == nil && !IsNull(got) && string(Text(got)) != decoded {
				t.Fatalf("Text(%q) = %q, want %q", got, Text(got), decoded)
			}
		}
	}
}

func FuzzScan(f *testing.F) {
	for _, seed := range scanSeeds {
		f.Add([]byte(seed))
	}
	checkers := newScanCheckers()
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, c := range checkers {
			c.check(t, text)
		}
	})
}

// The fuzzer gets no coverage from assembly, so this aims at it directly.
func TestScanAgreesOnDamagedRecords(t *testing.T) {
	const alphabet = "{}[]\":, \t\\-.0019etfnu\x00\x7f\xc3"
	random, checkers := rand.New(rand.NewPCG(1, 2)), newScanCheckers()
	for range 30_000 {
		text := []byte(scanSeeds[random.IntN(8)])
		for range random.IntN(3) + 1 {
			at, c := random.IntN(len(text)+1), alphabet[random.IntN(len(alphabet))]
			end := min(at+random.IntN(3), len(text))
			text = append(append(bytes.Clone(text[:at]), bytes.Repeat([]byte{c}, random.IntN(2)*(1+random.IntN(2)*random.IntN(30)))...), text[end:]...)
		}
		checkers[random.IntN(len(checkers))].check(t, text)
	}
}

func TestScanAgreesOnEveryEscape(t *testing.T) {
	checker := newScanCheckers()[0]
	for c := range 256 {
		checker.check(t, append(append([]byte(`{"a":"x\`), byte(c)), `y","id":1}`...))
		checker.check(t, append(append([]byte(`{"a":"x\`), byte(c)), '}'))
	}
}

func TestSyntaxErrorsSayWhereAndWhy(t *testing.T) {
	for text, want := range map[string]string{
		`{"a":1,}`:                        `unexpected '}' at byte 8`,
		`{"a":"x`:                         `the text ends too soon at byte 8`,
		"{\"a\":\"\xe9\"}":                `0xE9 is not UTF-8 at byte 7`,
		strings.Repeat("[", MaxDepth+100): `nested more than 1000 deep at byte 1001`,
	} {
		err := Validate([]byte(text))
		if _, ok := errors.AsType[*SyntaxError](err); !ok || err.Error() != "invalid JSON: "+want {
			t.Errorf("%.20q: got %v, want %s", text, err, want)
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	const record = `{"id":1234,"at":"2026-03-01T10:00:00Z","a":171908,"b":"P052008","count":1,"unit":"kg","weight":411.58,"shelf_number":812,"c":"north","checked":true,"remark":"keep it dry"}`
	text := append([]byte(record), make([]byte, slack)...)[:len(record)]
	e := newScanCheckers()[0].batch.Add()
	for b.Loop() {
		if err := e.Load(text); err != nil {
			b.Fatal(err)
		}
	}
}
