package config

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"example.com/garnish/internal/base/hidden"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/eventtime"

	"golang.org/x/text/encoding/unicode"
)

const everything = `
reasons: false
on_error: errors
inputs:
  orders: {file: "in/*.csv", time: ts, zone: Europe/Paris, types: {zip: text}, nulls: [NA, NULL, ""], delimiter: tab}
  piped: {file: "-", time: ts, time_format: "%d/%m/%Y", lateness: 0s}
tables:
  rates: &rates {file: rates.csv, key: currency, time: date, max_shrink: 100%, retain: 7d}
  older: {<<: *rates, file: older.csv}
  geo: {file: city.mmdb}
  users:
    sql: {url: "sqlite:shop.db", query: "select * from users where id = :key"}
    key: id
    on_demand: true
steps:
  - join: {table: rates, key: currency, as_of: before, wait: 1h30m, fields: {z: rate, a: date}, on_miss: lost}
  - join: {table: geo, key: ip, or: [{key: proxy}]}
    when: _input == "orders"
  - set: {z: 1, y: True, x: null, day: 2024-01-02}
  - remove: card
outputs:
  lost: {file: lost.csv}
  errors: {file: errors.jsonl}
`

func mustParse(t *testing.T, text, path string) *Pipeline {
	t.Helper()
	p, err := Parse([]byte(text), path)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestParseFillsDefaultsAndKeepsOrder(t *testing.T) {
	p := mustParse(t, everything, filepath.Join("jobs", "orders.yaml"))
	in := func(name string) string { return filepath.Join("jobs", name) }
	equal(t, p.Name, "orders")
	equal(t, p.OmitReasons, true)
	equal(t, p.CommitInterval, 100*time.Millisecond)
	equal(t, Live(p), true)
	equal(t, p.Inputs[0].File, in("in/*.csv"))
	equal(t, p.Inputs[0].Nulls, []string{"NA", "NULL", ""})
	equal(t, p.Inputs[1].File, "-")
	older := Table{
		Name: "older", Source: Source{File: in("older.csv"), Time: "date"},
		Key: []string{"currency"}, MaxShrink: new(1.0), Retain: 7 * 24 * time.Hour,
	}
	*editSource(&older.Source) = sourceFacts{inherited: event.Zones{Local: eventtime.MixedZones}, ofTable: true}
	equal(t, p.Tables[1], older)
	equal(t, p.Tables[2].Format, "mmdb")
	equal(t, p.Tables[3].SQL.URL, "sqlite:"+in("shop.db"))
	equal(t, *p.Tables[3].OnDemand, OnDemand{TTL: 5 * time.Minute, MissTTL: 30 * time.Second, Concurrency: 8, Timeout: 10 * time.Second})
	join := Join{
		Table: "rates", Key: []string{"currency"}, Into: "rates", Match: "exact", AsOf: Before, OnMiss: "lost",
		Fields: []Field{{Name: "z", Column: "rate"}, {Name: "a", Column: "date"}},
		Wait:   &Wait{For: 90 * time.Minute, Clock: "wall", MaxBytes: 16 << 30},
	}
	*hidden.Edit[string](&join) = "rates"
	equal(t, *p.Steps[0].Join, join)
	equal(t, StepID(p.Steps[0]), "join:rates:currency")
	equal(t, p.Steps[1].Join.Match, "cidr")
	equal(t, p.Steps[2].Set, []Assignment{
		{Field: "z", Expression: "1"}, {Field: "y", Expression: "true"},
		{Field: "x", Expression: "nil"}, {Field: "day", Expression: `"2024-01-02"`},
	})
	equal(t, Kind(p.Steps[3]), "remove")
	equal(t, p.Outputs[0], Output{Name: "lost", File: in("lost.csv"), Format: "csv"})
	equal(t, p.Outputs[2], Output{Name: "stdout", File: "-", Format: "jsonl", Default: true})
	equal(t, Locate(p, "tables.geo.key").String(), in("orders.yaml")+":10:3")
}

func TestEncodingsReadAlike(t *testing.T) {
	want := mustParse(t, everything, "p.yaml")
	editPipeline(want).origin = nil
	windows := strings.ReplaceAll(everything, "\n", "\r\n")
	western := "# Gr\xf6\xdfe" + strings.Replace(windows, "reasons: false", "reasons: false # \x93no\x94", 1)
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(windows)
	for _, text := range []string{"\ufeff" + windows, little, big, western} {
		got := mustParse(t, text, "p.yaml")
		editPipeline(got).origin = nil
		equal(t, got, want)
	}
}

func TestFolderNameIsNotAGlob(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "run[1]")
	file := filepath.Join(dir, "p.yaml")
	if err := errors.Join(os.Mkdir(dir, 0o755), os.WriteFile(file, []byte(`inputs: {e: {file: "*.yaml"}}`), 0o644)); err != nil {
		t.Fatal(err)
	}
	p, err := Load(file)
	if err != nil {
		t.Fatal(err)
	}
	matches, _ := filepath.Glob(p.Inputs[0].File)
	equal(t, matches, []string{file})
}

func TestResolveCopiesAndNamesPaths(t *testing.T) {
	built := Pipeline{
		Inputs: []Input{{Name: "e", Source: Source{File: "e.jsonl"}}},
		Tables: []Table{{Name: "t", Source: Source{File: "t.csv"}, Key: []string{"id"}}},
		Steps:  []Step{{Join: &Join{Table: "t", Key: []string{"id"}}}},
	}
	p, err := Resolve(built)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, p.Steps[0].Join.Into, "t")
	equal(t, built.Steps[0].Join.Into, "")

	built.Steps[0].Join.MaxAge = -1
	_, err = Resolve(built)
	equal(t, err.Error(), "steps[0].join.max_age: max_age cannot be negative")
}

func TestUnits(t *testing.T) {
	for text, want := range map[string]time.Duration{"0": 0, "500ms": 500 * time.Millisecond, "1.5d": 36 * time.Hour, "1d 30s": 86430 * time.Second} {
		if got, err := ParseDuration(text); got != want || err != nil {
			t.Errorf("ParseDuration(%q) = %v, %v", text, got, err)
		}
	}
	for text, want := range map[string]int64{"256MiB": 256 << 20, "2GB": 2e9, "1.5 gib": 3 << 29, "100": 100} {
		if got, err := ParseSize(text); got != want || err != nil {
			t.Errorf("ParseSize(%q) = %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "-1s", "5x", "1h30", "999999999d", "99999999999TiB"} {
		_, durationErr := ParseDuration(text)
		_, sizeErr := ParseSize(text)
		if durationErr == nil || sizeErr == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

// FuzzParse checks that any text gives either problems with places, or a
// pipeline that resolving again does not change.
func FuzzParse(f *testing.F) {
	f.Add(everything)
	for _, c := range wrongPipelines {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "{file:") && strings.Contains(text, "$") {
			t.Skip("it could read any file")
		}
		p, err := Parse([]byte(text), filepath.Join("jobs", "p.yaml"))
		if err != nil {
			problems, ok := errors.AsType[Problems](err)
			if !ok || problems[0].Place.Line < 1 || strings.Count(err.Error(), "\n") != len(problems)-1 {
				t.Fatalf("not one placed problem a line: %v", err)
			}
			return
		}
		again, err := Resolve(*p)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, again, p)
	})
}
