package checksum

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func write(t testing.TB, contents ...string) []string {
	t.Helper()
	var paths []string
	for _, content := range contents {
		path := filepath.Join(t.TempDir(), "out")
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
		paths = append(paths, path)
	}
	return paths
}

func sum(t testing.TB, contents ...string) Sum {
	t.Helper()
	s, err := Files(write(t, contents...))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestTellsEqualFromDifferent(t *testing.T) {
	for _, c := range []struct {
		a, b  string
		equal bool
	}{
		{"1\n2\n", "2\n1\n", true},
		{`{"a":1,"b":{"c":[],"d":null}}`, ` { "b": {"d":null, "c":[ ]}, "a": 1 }`, true},
		{`{"\u0061":"caf\u00E9\/\n\ud83d\ude00"}`, `{"a":"café/\u000a😀"}`, true},
		{`[1.50,100,0.001,-0.0]`, `[15e-1,1E+2,1e-3,0]`, true},
		{"1\n1\n2\n", "1\n2\n2\n", false},
		{`[1,2]`, `[2,1]`, false},
		{`{"a":1,"b":2}`, `{"a":2,"b":1}`, false},
		{`{"a":"b"}`, `{"b":"a"}`, false},
		{`{"a":{"b":1},"c":{}}`, `{"a":{},"c":{"b":1}}`, false},
		{"{\"a\":1,\"b\":1}\n{\"a\":2,\"b\":2}", "{\"a\":1,\"b\":2}\n{\"a\":2,\"b\":1}", false},
		{`{"a":null}`, `{}`, false},
		{`[]`, `{}`, false},
		{`1`, `"1"`, false},
		{`1`, `-1`, false},
		{`10`, `1`, false},
		{`true`, `false`, false},
		{`12345678901234567890123`, `12345678901234567890124`, false},
	} {
		if equal := sum(t, c.a) == sum(t, c.b); equal != c.equal {
			t.Errorf("%q and %q: equal is %v", c.a, c.b, equal)
		}
	}
}

func TestBlocksAndFilesSplitNoLine(t *testing.T) {
	for _, line := range []string{"\"12345\"\n", "\"1234567890\"\n", "\"\"\n"} {
		const count = blockSize / 2
		half := strings.Repeat(line, count/2)
		want := Sum{count, count * sum(t, line).Hash}
		if whole, parts := sum(t, half+half), sum(t, half, "", half); whole != want || parts != want {
			t.Errorf("%q: got %v and %v, want %v", line, whole, parts, want)
		}
		if lines, err := Lines(write(t, half+half)); lines != count || err != nil {
			t.Errorf("%q: counted %d lines: %v", line, lines, err)
		}
	}
}

func TestRefusesBrokenLines(t *testing.T) {
	for _, line := range []string{"\n", `{"a":1`, `{"a":1}{}`, `{"a" 1}`, `[1,]`, `"a\`, `"\u12"`, `nul`, `1e`} {
		if _, err := Files(write(t, line)); err == nil {
			t.Errorf("%q was accepted", line)
		}
	}
}

func FuzzRespellingKeepsTheHash(f *testing.F) {
	f.Add(`{"b":[1.0,true,"\u00e9<"],"a":null}`)
	f.Fuzz(func(t *testing.T, line string) {
		var h hasher
		want, ok := h.hash([]byte(line))
		respelt, err := json.MarshalIndent(json.RawMessage(line), "", " ")
		if !ok || err != nil {
			return
		}
		if got, ok := h.hash(respelt); !ok || got != want {
			t.Errorf("%q and %q differ", line, respelt)
		}
	})
}

func BenchmarkHashLines(b *testing.B) {
	const line = `{"id":1234567,"ts":"2026-01-01T00:00:00.007Z","amount":12.50,"user":{"id":7,"name":"User 0000007"}}`
	lines := []byte(strings.Repeat(line+"\n", 1000))
	b.SetBytes(int64(len(lines)))
	for b.Loop() {
		if _, err := hashLines(lines); err != nil {
			b.Fatal(err)
		}
	}
}
