package event

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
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
	`{"a":{"b":{"c":"deep","id":[]},"b.c":2,"id":1E+2},"b":[[1,2],{},[{"a":{"b":1}}]],"c":{"a":{"b":"\u00e9\"東京😀"}}}`,
	`{"a":{"b":{"c":1},"b":{"id":2}},"c":{"a":{"b":3}},"c":4,"a.b.c":5,"exactly_16_bytes":{"a":-6e-7}}`,
	`{"a": {"id": 1, "b": {"c": [true, false]}, "\u0069d": 2 }, "b": [{"a": "` + strings.Repeat("яё€", 12) + `"}]}`,
	`{"a":01}`, `{"a":1.}`, `{"a":-}`, `{"a":1,}`, `{"a":tru}`, `{"a":"x}`, `{"a":1}}`, `{"a":1}{"b":2}`, "{\"a\":\"\xff\"}", `[1]`, ``,
}

// validSeeds is how many of the seeds, from the first, are valid.
const validSeeds = 11

// Some of the second layout's names are ones that the vector scan declines. In the
// third, the slots that matter are past those that have a bit.
var scanLayouts = [][]string{
	{"a", "b", "c", "id", "", "exactly15_bytes", "a.b.c", "a.b", "a.id", "c.a.b", "b.0.a", "a.", "_a.b"},
	{
		"a.b.c.id", "id", "exactly_16_bytes.a", "a_name_that_is_longer_than_a_vector.a", "é", `"`, "a.é",
		"exactly_twenty_eight_bytes_a", "exactly_twenty_eight_bytes_b", "b.exactly_twenty_eight_bytes_a",
	},
	append(numberedNames(62), "a.b.c", "a.id", "b", "c.a.b", "c"),
}

func numberedNames(count int) (names []string) {
	for i := range count {
		names = append(names, "n"+strconv.Itoa(i))
	}
	return names
}

type scanChecker struct {
	batch *Batch
	paths []*Path
}

func newScanChecker(names []string) (c scanChecker) {
	var layout Layout
	for _, name := range names {
		c.paths = append(c.paths, layout.Path(name))
	}
	c.batch = NewBatch(&layout)
	return c
}

func newScanCheckers() (checkers []scanChecker) {
	for _, names := range scanLayouts {
		checkers = append(checkers, newScanChecker(names))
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
	isObject := Validate(text) == nil && text[skipSpace(text, 0)] == '{'
	var want [][]byte
	if isObject {
		want = c.decode(text)
	}
	for _, after := range []string{"", " ", `"}`, `1`, `,"a":9}`, `}`, `]}`, "\x80"} {
		padded := append(bytes.Clone(text), strings.Repeat(after, 64)...)
		c.batch.Reset()
		e := c.batch.Add()
		if err := e.Load(padded[:len(text):len(padded)]); (err == nil) != isObject {
			t.Fatalf("Load(%q) before %q = %v", text, after, err)
		} else if err != nil {
			continue
		}
		c.checkFields(t, e, want)
	}
}

func (c scanChecker) checkFields(t *testing.T, e *Event, want [][]byte) {
	text := e.JSON()
	for i, path := range c.paths {
		got := e.Get(path)
		if !bytes.Equal(got, want[i]) || !bytes.Equal(got, path.In(text)) {
			t.Fatalf("%q in %q is %q, want %q", path, text, got, want[i])
		}
		keys, _ := KeysOf(nil, []byte{}, []*Event{e}, path, 0)
		key, ok := AppendKey(nil, got, 0)
		if IsCodeLike(got) {
			key, ok = nil, false // its spelling is tried first
		}
		if !bytes.Equal(keys[0], key) || ok != (keys[0] != nil) {
			t.Fatalf("the key %q in %q is %q, want %q", path, text, keys[0], key)
		}
		var decoded string
		if !IsNull(got) && json.Unmarshal(got, &decoded) == nil && string(Text(got)) != decoded {
			t.Fatalf("Text(%q) = %q, want %q", got, Text(got), decoded)
		}
	}
}

// decode returns the value at each of the paths, by way of the standard library.
func (c scanChecker) decode(object []byte) (values [][]byte) {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(object, &members) // it is valid
	for _, path := range c.paths {
		values = append(values, decodeMember(members, path.parts))
	}
	return values
}

func decodeMember(members map[string]json.RawMessage, parts []string) []byte {
	if found := decodeWithin(members[parts[0]], parts[1:]); found != nil {
		return found
	}
	return members[strings.Join(parts, ".")]
}

func decodeWithin(value []byte, parts []string) []byte {
	if len(parts) == 0 || value == nil {
		return value
	}
	var members map[string]json.RawMessage
	if json.Unmarshal(value, &members) == nil {
		return decodeMember(members, parts)
	}
	var elements []json.RawMessage
	if index, err := strconv.Atoi(parts[0]); err == nil && json.Unmarshal(value, &elements) == nil && index < len(elements) {
		return decodeWithin(elements[index], parts[1:])
	}
	return nil
}

// Guesses carry over, so an input is lines that go through one batch.
func FuzzScan(f *testing.F) {
	for i, seed := range scanSeeds {
		f.Add([]byte(seed))
		f.Add([]byte(scanSeeds[(i+1)%validSeeds] + "\n" + seed))
	}
	checkers := newScanCheckers()
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, c := range checkers {
			c.batch.run = memberRun{} // so that a failure can be replayed
			c.check(t, text)
			for line := range bytes.SplitSeq(text, []byte("\n")) {
				c.check(t, line)
			}
		}
	})
}

// The fuzzer gets no coverage from assembly, so this aims at it directly.
func TestScanAgreesOnDamagedRecords(t *testing.T) {
	random, checkers := rand.New(rand.NewPCG(1, 2)), newScanCheckers()
	for range 30_000 {
		pick(random, checkers...).check(t, damaged(random, scanSeeds[random.IntN(validSeeds)]))
	}
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func damaged(random *rand.Rand, record string) []byte {
	const alphabet = "{}[]\":, \t\\-+.0019eEtfnu!#\x00\x1f\x7f\x80\xc3\xe2\xf0"
	text := []byte(record)
	for range random.IntN(3) + 1 {
		at, c := random.IntN(len(text)+1), alphabet[random.IntN(len(alphabet))]
		end := min(at+random.IntN(3), len(text))
		text = slices.Concat(text[:at], bytes.Repeat([]byte{c}, random.IntN(2)*(1+random.IntN(2)*random.IntN(30))), text[end:])
	}
	return text
}

// randomObject draws on few names, so that they often meet paths and each other.
func randomObject(random *rand.Rand, depth int) string {
	var members []string
	for range random.IntN(5) {
		name := pick(random, "a", "b", "c", "id")
		if random.IntN(6) == 0 {
			name = pick(random, "", "0", "a.b", "b.c", "a.b.c", "c.id", "_a", "é", `\u0061`, "exactly_16_bytes",
				"exactly_twenty_eight_bytes_a", "exactly_twenty_eight_bytes_ab", "a_name_that_is_longer_than_a_vector")
		}
		members = append(members, `"`+name+pick(random, `":`, `":`, `": `)+randomValue(random, depth-1))
	}
	return "{" + strings.Join(members, pick(random, ",", ",", ",", ", ", ", ", " ,\t")) + "}"
}

func randomValue(random *rand.Rand, depth int) string {
	var parts []string
	switch kind := random.IntN(8); {
	case kind < 3 && depth > 0:
		return randomObject(random, depth)
	case kind == 3 && depth > 0:
		for range random.IntN(4) {
			parts = append(parts, randomValue(random, depth-1))
		}
		return "[" + strings.Join(parts, pick(random, ",", ", ")) + "]"
	case kind%2 == 0:
		for range random.IntN(5) {
			parts = append(parts, pick(random, "x", "}],!#", "twenty bytes of text", `\n`, `\\`, `\"`, `\u00E9`, `\ud83d\ude00`, "é", "東京都", "😀"))
		}
		return `"` + strings.Join(parts, "") + `"`
	}
	return pick(random, "0", "7", "12345", "-0", "0.5", "1.250", "1e3", "-2.5E-10", "true", "false", "null", strings.Repeat("9", 1+random.IntN(40)))
}

// Each record comes often enough for its sizes to be guessed, and then a damaged
// copy meets those guesses.
func TestScanAgreesOnSequences(t *testing.T) {
	random, checkers := rand.New(rand.NewPCG(3, 4)), newScanCheckers()
	for range 10_000 {
		c, record := pick(random, checkers...), randomObject(random, 4)
		c.check(t, []byte(record))
		for range random.IntN(2) * steadyRun {
			c.load(t, record)
		}
		c.check(t, damaged(random, record))
	}
}

func (c scanChecker) load(t *testing.T, record string) *Event {
	c.batch.Reset()
	e := c.batch.Add()
	if err := e.Load([]byte(record)); err != nil {
		t.Fatalf("Load(%q) = %v", record, err)
	}
	return e
}

func TestNestedFieldsFollowEdits(t *testing.T) {
	random, checkers := rand.New(rand.NewPCG(5, 6)), newScanCheckers()
	for range 5000 {
		c := pick(random, checkers...)
		e := c.load(t, randomObject(random, 4))
		for range 4 {
			path, value := pick(random, c.paths[max(0, len(c.paths)-13):]...), []byte(randomValue(random, 2))
			switch random.IntN(5) {
			case 0:
				e.Remove(path)
			case 1:
				PutAll(nil, []*Event{e}, path, [][]byte{value})
			case 2:
				e = e.Fork()
			default:
				_ = e.Set(path, value) // the way may be blocked
			}
			c.checkFields(t, e, c.decode(e.JSON()))
		}

		if random.IntN(10) == 0 {
			wider := c.batch.layout.Clone()
			mirror := scanChecker{paths: append(slices.Clone(c.paths), wider.Path("a.c"), wider.Path("b.a.id"), wider.Path("id.a"))}
			mirror.checkFields(t, NewBatch(wider).Mirror(e), mirror.decode(e.JSON()))
		}
	}
}

func TestScanAgreesPastItsLimits(t *testing.T) {
	var many []string
	for _, name := range numberedNames(maxNestedSlots + 1) {
		many = append(many, "a."+name, name+".a")
	}
	for _, c := range append(newScanCheckers(), newScanChecker(many)) {
		for _, depth := range []int{maxLevels - 2, maxLevels - 1, maxLevels, MaxDepth - 1, MaxDepth} {
			c.check(t, fmt.Appendf(nil, `{"b":%s1%s,"a":{"id":2}}`, strings.Repeat("[", depth), strings.Repeat("]", depth)))
			c.check(t, fmt.Appendf(nil, `{"a":%s1%s,"id":2}`, strings.Repeat(`{"b":`, depth), strings.Repeat("}", depth)))
		}
		for count := maxGuesses - 8; count <= maxGuesses+1; count++ {
			members := `"` + strings.Join(numberedNames(count), `":1,"`) + `":1`
			c.check(t, fmt.Appendf(nil, `{%s,"b":[{"a":[1,2]},3],"é":1,"a":{"b":{"c":4},%s}}`, members, members))
		}
		for _, size := range append(slices.Repeat([]int{1<<16 + 9}, 9), 9, 1<<16+9) {
			c.check(t, fmt.Appendf(nil, `{"a":"%s","id":1}`, strings.Repeat("x", size)))
		}
	}
}

// Names that differ only in the top byte of each word defeat a careless hash.
func TestLikeNamesAreToldApart(t *testing.T) {
	var names, members []string
	for i := range maxOuterSlots {
		names = append(names, fmt.Sprintf("row%dcol%dbin%dlot%d", i%4, i/4%4, i/16%4, i/64))
		members = append(members, fmt.Sprintf(`"%s":%d`, names[i], i))
	}
	c := newScanChecker(names)
	c.check(t, []byte("{"+strings.Join(members, ",")+"}"))
	if size := len(c.batch.layout.short.entries); size > 1<<16 {
		t.Errorf("they take %d entries", size)
	}
}

// Between them, these bytes stand on both sides of every boundary in UTF-8.
func TestScanAgreesOnUTF8(t *testing.T) {
	if !hasVectorScan {
		t.Skip("there is no vector scan")
	}
	const edges = "\x1f \"\x7f\x80\x8f\x90\x9f\xa0\xbf\xc0\xc1\xc2\xdf\xe0\xe1\xec\xed\xee\xef\xf0\xf1\xf3\xf4\xf5\xff"
	const n = len(edges)
	batch, text := NewBatch(new(Layout)), make([]byte, 0, 128)
	for i := range n * n * n * n {
		for _, before := range []string{"", "é" + strings.Repeat("x", 26+i%5)} {
			text = append(append(text[:0], `{"":"`...), before...)
			text = append(text, edges[i%n], edges[i/n%n], edges[i/n/n%n], edges[i/n/n/n], '"', '}')
			batch.Reset()
			if batch.Add().scanQuickly(text) != (scanValue(text, 0, 0) == len(text)) {
				t.Fatalf("the scanners differ on %q", text)
			}
		}
	}
}

// A declined member is still scanned right, so only this test would notice.
func TestVectorScanTakesOrdinaryRecords(t *testing.T) {
	if !hasVectorScan {
		t.Skip("there is no vector scan")
	}
	var characters []rune
	for r := rune(0x80); r <= utf8.MaxRune; r += 7 {
		characters = append(characters, r)
	}
	batch := newScanCheckers()[0].batch
	for _, record := range []string{
		`{"a":{"b":{"c":1},"id":"x"},"b":[],"c":{},"id":[[1.5,-2e+3],[{"a":null},{"a":true}]]}`,
		`{"a": {"id": 1, "exactly_twenty_eight_bytes_a": [1, 2]}, "b": "\u00e9\n\/é\"x"}`,
		`{"a":"` + string(characters) + `"}`,
	} {
		for range 2 {
			e := batch.Add()
			clear(e.values)
			e.raw, batch.run.resume = append([]byte(record), make([]byte, slack)...)[:len(record)], 0
			if next := scanMembers(e, 1, &batch.layout.short, &batch.run); next != len(record) {
				t.Errorf("declined %.80s", record[next:])
			}
		}
	}
}

func TestScanAgreesOnEveryEscape(t *testing.T) {
	checker := newScanCheckers()[0]
	for c := range 256 {
		checker.check(t, append(append([]byte(`{"a":"x\`), byte(c)), `y","id":1}`...))
		checker.check(t, append(append([]byte(`{"a":"x\`), byte(c)), '}'))
		for at := range 4 {
			digits := []byte("09aF")
			digits[at] = byte(c)
			checker.check(t, fmt.Appendf(nil, `{"a":"\u%s"}`, digits))
		}
	}
}

func TestSyntaxErrorsSayWhereAndWhy(t *testing.T) {
	for text, want := range map[string]string{
		`{"a":1,}`:                        `unexpected '}' after a comma at byte 8`,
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

// BenchmarkLoad scans records and reads three keys of each. There are too many
// records for the processor to learn their branches.
func BenchmarkLoad(b *testing.B) {
	flat := []string{
		`"id":#`, `"at":"2026-03-01T10:00:00Z"`, `"owner":#`, `"part":"P#"`, `"unit":"kg"`, `"weight":#.58`,
		`"shelf_number":#`, `"checked":true`, `"remark":"keep it dry"`,
	}
	nested := []string{
		`"id":#`, `"at":"2026-03-01T10:00:00Z"`, `"owner":{"id":#,"roles":["clerk"]}`, `"weight":#.58`,
		`"load":{"unit":"kg","part":{"code":"P#"}}`, `"shelf_number":#`, `"remark":"\u00e0 garder \"au sec\", 乾燥"`,
	}
	b.Run("flat", func(b *testing.B) { benchmarkLoad(b, flat, false, "id", "owner", "part") })
	b.Run("nested", func(b *testing.B) { benchmarkLoad(b, nested, false, "id", "owner.id", "load.part.code") })
	b.Run("shuffled", func(b *testing.B) { benchmarkLoad(b, nested, true, "id", "owner.id", "load.part.code") })
}

func benchmarkLoad(b *testing.B, members []string, shuffled bool, names ...string) {
	random, records := rand.New(rand.NewPCG(1, 2)), make([][]byte, 1<<13)
	for i := range records {
		if shuffled {
			random.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
		}
		record := strings.ReplaceAll("{"+strings.Join(members, ",")+"}", "#", strconv.Itoa(random.IntN(200_000)))
		records[i] = slices.Grow([]byte(record), slack)
	}
	c := newScanChecker(names)
	e := c.batch.Add()
	for i := 0; b.Loop(); i++ {
		if err := e.Load(records[i%len(records)]); err != nil {
			b.Fatal(err)
		}
		for _, path := range c.paths {
			e.Get(path)
		}
	}
}
