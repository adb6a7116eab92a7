package correct

import (
	"reflect"
	"strings"
	"testing"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table"
)

func sampleRecord() record {
	var looked trail
	looked.add(&way{id: 7}, lookup{answer: 3, all: true, query: table.Query{Key: []byte("k"), At: 5, MaxAge: 6}})
	return record{
		source: []byte(`{"id":1}`), lookups: looked.lookups, revision: 2, expires: 9, cause: []byte("why"), gate: 1, since: 3, deadline: 4,
		results: []result{{fate: written, revision: 1, place: []byte("out"), event: []byte(`{"id":1,"v":2}`)}},
	}
}

func TestARecordIsReadAsItWasWritten(t *testing.T) {
	want := sampleRecord()
	stored := want.appendTo(nil)
	var got record
	if err := got.read(stored, new(event.Arena)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	stored[0]++
	if err := got.read(stored, new(event.Arena)); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a newer format gives %v", err)
	}
}

func FuzzRecord(f *testing.F) {
	sample := sampleRecord()
	f.Add(sample.appendTo(nil))
	f.Fuzz(func(t *testing.T, stored []byte) {
		var first, second record
		if first.read(stored, new(event.Arena)) != nil {
			return
		}
		for l := range eachLookup(first.lookups) {
			readLookup(l)
		}
		again := first.appendTo(nil)
		if err := second.read(again, new(event.Arena)); err != nil || !reflect.DeepEqual(second.appendTo(nil), again) {
			t.Errorf("%+v is read back as %+v, %v", first, second, err)
		}
	})
}
