package record_test

import (
	"testing"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/record"
)

func TestAResultThatIsTakenBackIsATombstoneOnlyUnderTheOutputsOwnKey(t *testing.T) {
	for _, key := range [][]string{nil, {"k"}} {
		layout := new(event.Layout)
		output, _ := record.NewOutput(&config.Output{Topic: "sessions", Key: key}, layout) // it has no expression to be wrong
		e := event.NewBatch(layout).Add()
		if err := e.Load([]byte(`{"k":"a","_deleted":true}`)); err != nil {
			t.Fatal(err)
		}
		e.Change = event.Provisional
		if deletes, err := output.Deletes(e, record.Made); deletes != (key != nil) || err != nil {
			t.Errorf("with the key %q: got %t, %v", key, deletes, err)
		}
	}
}
