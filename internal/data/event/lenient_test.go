package event

import (
	"strings"
	"testing"
)

func TestWordsForNoNumberAreMended(t *testing.T) {
	for text, want := range map[string]string{
		`{"a":NaN,"NaN":"\"NaN","b":[-Infinity, Infinity]}`: `{"a":null,"NaN":"\"NaN","b":["-Infinity", "Infinity"]}`,
		`{"a":"NaN"}`: "",
		`{"a":"NaN`:   "",
	} {
		if got := RepairNumbers([]byte(text)); string(got) != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
	if err := Validate([]byte(`{"a":NaN}`)); err == nil || !strings.Contains(err.Error(), "unexpected NaN (JSON has no such number") {
		t.Errorf("got %v", err)
	}
}

func FuzzMendingLeavesValidJSONAlone(f *testing.F) {
	f.Add([]byte(`{"NaN":["\"Infinity"]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		if repaired := RepairNumbers(text); repaired != nil && Validate(text) == nil {
			t.Fatalf("%s became %s", text, repaired)
		}
	})
}

func TestRepeatedNamesAreFound(t *testing.T) {
	batch := newScanChecker([]string{"a", "b.c"}).batch
	for _, c := range []struct {
		text            string
		noticed, refuse bool
	}{
		{`{"a":1,"z":0,"a":2}`, true, true},
		{`{"a":1,"\u0061":2}`, true, true},
		{`{"b":{"c":1,"c":2}}`, true, true},
		{`{"z":1,"z":2}`, false, true},
		{`{"a":1,"a":1}`, false, false},
		{`{"a":1,"b":{"a":2,"c":3,"é":4}}`, false, false},
	} {
		e := batch.Add()
		if err := e.Load([]byte(c.text)); err != nil {
			t.Fatal(err)
		}
		if err := CheckNames([]byte(c.text)); e.MayRepeat() != c.noticed || (err != nil) != c.refuse {
			t.Errorf("%s: noticed %t, and got %v", c.text, e.MayRepeat(), err)
		}
	}
}
