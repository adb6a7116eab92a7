package scaffold

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/testkit"
)

func TestKeysOfOutsideData(t *testing.T) {
	for _, c := range []struct{ folder, files, time, joins string }{
		{"chinook", "InvoiceLine Album Artist Customer Employee Genre Invoice MediaType Track", "", `
			Album.ArtistId=Artist.ArtistId Customer.SupportRepId=Employee.EmployeeId Invoice.CustomerId=Customer.CustomerId
			InvoiceId=Invoice.InvoiceId Track.AlbumId=Album.AlbumId Track.GenreId=Genre.GenreId
			Track.MediaTypeId=MediaType.MediaTypeId TrackId=Track.TrackId`},
		{"chinook", "Invoice Customer Genre", "InvoiceDate", "CustomerId=Customer.CustomerId"},
		{"nycflights13", "flights-01 airlines airports planes weather", "time_hour", `
			carrier=airlines.carrier dest=airports.faa origin,time_hour=weather.origin,time_hour origin=airports.faa tailnum=planes.tailnum`},
	} {
		var files []File
		for name := range strings.FieldsSeq(c.files) {
			files = append(files, File{Name: name, Path: testkit.Outside(t, c.folder, name+".csv"), Written: name + ".csv"})
		}
		draft, err := New(t.Context(), files[0], files[1:])
		if err != nil {
			t.Fatal(err)
		}
		p, err := config.Parse([]byte(draft.YAML), "p.yaml")
		if err != nil {
			t.Fatalf("%v\n%s", err, draft.YAML)
		}
		var joins []string
		for _, step := range p.Steps {
			table := p.Tables[slices.IndexFunc(p.Tables, func(t config.Table) bool { return t.Name == step.Join.Table })]
			joins = append(joins, fmt.Sprintf("%s=%s.%s", strings.Join(step.Join.Key, ","), table.Name, strings.Join(table.Key, ",")))
		}
		if slices.Sort(joins); !slices.Equal(joins, strings.Fields(c.joins)) || p.Inputs[0].Time != c.time {
			t.Errorf("%s: got %s in\n%s", c.files, joins, draft.YAML)
		}
	}
}

func FuzzScalarStaysText(f *testing.F) {
	for _, text := range []string{"a", "null", "007", "1e3", "~", "a: b #c", "a, b", "${HOME}", "$${x", "*a", "x\n- y", "\u2028\x7F\uFEFF", " é "} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.TrimSpace(text) == "" || !utf8.ValidString(text) || len(text) > 1000 {
			return
		}
		yaml := fmt.Sprintf("inputs: {a: {file: a}}\ntables: {b: {file: b, key: %s}} # %[1]s\n", scalar(text))
		if p, err := config.Parse([]byte(yaml), "p.yaml"); err != nil || !slices.Equal(p.Tables[0].Key, []string{text}) {
			t.Errorf("%q does not come back from %s: %v", text, yaml, err)
		}
	})
}
