package partition

import (
	"bytes"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"example.com/garnish/internal/data/event"
)

func parse(t *testing.T, path string) *Pattern {
	t.Helper()
	p, err := Parse(path, 0)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestValuesBecomeFoldersAsInHive(t *testing.T) {
	p := parse(t, "out/{a.b}/k={k}/part.jsonl.gz")
	for object, want := range map[string]string{
		`{"a":{"b":"é x"},"k":1.50}`:                 "é x/k=1.50/part",
		`{"a.b":"..","k":"a/b\\c%2F:\n"}`:            "%2E./k=a%2Fb%5Cc%252F%3A%0A/part",
		`{"a":{"b":"_x"},"k":true}`:                  "%5Fx/k=true/part",
		`{"a":{"b":""},"k":null}`:                    nullName + "/k=" + nullName + "/part",
		`{"k":"` + nullName + `"}`:                   nullName + "/k=%5F" + nullName[1:] + "/part",
		`{"k":1,"a":{"b":1},"k":2,"\u0061":{"b":3}}`: "3/k=2/part",
		`{"k":[1]}`: "in {k}, which is an array",
		`{"k":"` + strings.Repeat("/", 85) + `"}`:         "limit of 255 bytes; shorten a.b or k",
		`{"a":{"b":"` + strings.Repeat("x", 2000) + `"}}`: "limit of 1024 bytes",
	} {
		got, err := p.AppendPartition(nil, []byte(object))
		if err == nil && string(got) != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s gives %q and %v, want %s", object, got, err, want)
		}
	}
}

func TestNamesSortInOrderAndAreKnownAgain(t *testing.T) {
	p := parse(t, "out/{k}.csv.zst")
	first := Suffix{Sequence: 9, Sender: "ffffffffffff", Partition: 3, File: 10}
	second := Suffix{Sequence: 10, Sender: "000000000000"}
	partition, suffix, ok := p.Cut("a-1" + first.String() + p.Extension)
	if partition != "a-1" || suffix != first || !ok || first.String() >= second.String() {
		t.Errorf("%v and %v: cut as %q, %v, %t", first, second, partition, suffix, ok)
	}
	if matched, _ := filepath.Match(p.Glob(func(text string) string { return text }), p.Sample()); !matched {
		t.Errorf("the glob does not match %s", p.Sample())
	}
}

func FuzzAValueStaysInItsFolder(f *testing.F) {
	f.Add(`{"k":"../.."}`)
	f.Add(`{"k":"a", "x":"\\u006b","\u006b":"%2e"}`)
	f.Fuzz(func(t *testing.T, object string) {
		if event.Validate([]byte(object)) != nil || object[0] != '{' {
			return
		}
		name, err := parse(t, "{k}/part").AppendPartition(nil, []byte(object))
		if err != nil {
			return
		}
		folder := string(bytes.TrimSuffix(name, []byte("/part")))
		value := event.Member([]byte(object), "k")
		want := string(event.Text(value))
		if event.IsNull(value) || want == "" {
			want = nullName
		}
		if got, _ := url.PathUnescape(folder); got != want || strings.ContainsAny(folder, "/\\\x00") || folder[0] == '.' {
			t.Errorf("%s has the folder %q", object, folder)
		}
	})
}
