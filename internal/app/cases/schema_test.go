package cases

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"
)

func TestTheSchemaHasTheNamesThatAreParsed(t *testing.T) {
	var root struct {
		Definitions map[string]struct{ Properties map[string]json.RawMessage } `json:"$defs"`
	}
	if err := json.Unmarshal(Schema(), &root); err != nil {
		t.Fatal(err)
	}
	for definition, names := range map[string][]string{"settings": settingNames, "actions": actionNames} {
		got := slices.Sorted(maps.Keys(root.Definitions[definition].Properties))
		if want := slices.Sorted(slices.Values(names)); !slices.Equal(got, want) {
			t.Errorf("its %s are %v, want %v", definition, got, want)
		}
	}
}
