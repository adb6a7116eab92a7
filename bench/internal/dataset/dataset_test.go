package dataset

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

func small(form Form) Spec {
	return Spec{Form: form, Events: 20_000, Users: 5000, Products: 500, UnknownPercent: 1}
}

func generate(t *testing.T, spec Spec, dir, name string) []byte {
	t.Helper()
	if err := spec.Ensure(dir); err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func values(t *testing.T, lines []byte, path string) []any {
	t.Helper()
	var found []any
	for line := range bytes.Lines(lines) {
		var value any
		if err := json.Unmarshal(line, &value); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		for name := range strings.SplitSeq(path, ".") {
			value = value.(map[string]any)[name]
		}
		found = append(found, value)
	}
	return found
}

func TestSameBytesOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, form := range []Form{Plain, Rough} {
		for _, name := range []string{EventsFile, "users.jsonl"} {
			runtime.GOMAXPROCS(1)
			first := generate(t, small(form), t.TempDir(), name)
			runtime.GOMAXPROCS(3)
			if !bytes.Equal(first, generate(t, small(form), t.TempDir(), name)) {
				t.Errorf("%s %s differs between runs", form, name)
			}
		}
	}
}

func TestRowsAreUniqueAndOneKeyInAHundredIsUnknown(t *testing.T) {
	for _, form := range []Form{Plain, Rough} {
		spec, dir := small(form), t.TempDir()
		events := generate(t, spec, dir, EventsFile)
		for i, tab := range spec.Tables() {
			ids := map[any]bool{}
			for _, id := range values(t, generate(t, spec, dir, tab.File()), "id") {
				ids[id] = true
			}
			unknown := 0
			for _, key := range values(t, events, tab.KeyPath) {
				if !ids[key] {
					unknown++
				}
			}
			if len(ids) != spec.rows(table(i)) || unknown < 150 || unknown > 250 {
				t.Errorf("%s %s: %d ids, %d unknown keys", form, tab.Name, len(ids), unknown)
			}
		}
	}
}

func distinct(values []any) int {
	seen := map[any]bool{}
	for _, value := range values {
		seen[value] = true
	}
	return len(seen)
}

func TestClicksRepeatOneIDInTwentyAndMakeHalfAsManyVisits(t *testing.T) {
	for _, form := range []Form{Plain, Rough} {
		spec := Spec{Kind: Clicks, Form: form, Events: 20_000, Users: 1000, Span: 4 * time.Hour}
		clicks := generate(t, spec, t.TempDir(), EventsFile)
		if repeats := spec.Events - distinct(values(t, clicks, spec.IDPath())); repeats < 900 || repeats > 1100 {
			t.Errorf("%s: %d repeats, want about 1000", form, repeats)
		}
		if visits := distinct(values(t, clicks, spec.VisitPath())); visits != spec.Events/2 {
			t.Errorf("%s: %d visits, want %d", form, visits, spec.Events/2)
		}
	}
}

func TestChangedDataIsNotReused(t *testing.T) {
	spec, dir := small(Plain), t.TempDir()
	want := generate(t, spec, dir, EventsFile)
	if err := os.Truncate(filepath.Join(dir, EventsFile), 10); err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(want, generate(t, spec, dir, EventsFile)) {
		t.Error("the truncated file was kept")
	}
}
