package plan

import (
	"slices"
	"strings"
	"testing"

	"example.com/garnish/internal/config"
)

func TestChainIsCutOnlyWhereTheKeyMayDiffer(t *testing.T) {
	const head = `
kafka: {brokers: "localhost:9092"}
inputs: {in: {topic: in}}
outputs: {out: {topic: out}}
tables:
  a: {topic: a, key: id, sharded: true}
  b: {topic: b, key: id, sharded: true}
  lower: {topic: lower, key: id, sharded: true, normalize: lower}
steps:
  - join: {table: a, key: user.id}
`
	for steps, want := range map[string][]int{
		"join: {table: b, key: user.id}":                        {0},
		"join: {table: b, key: other}":                          {0, 1},
		"join: {table: lower, key: user.id}":                    {0, 1},
		"set: {user.name: 1};join: {table: b, key: user.id}":    {0},
		"set: {user: 1};join: {table: b, key: user.id}":         {0, 2},
		"join: {table: b, key: user.id, into: .};filter: x > 1": {0},
		"remove: [user.id];join: {table: b, key: user.id}":      {0, 2},
	} {
		p, err := config.Parse([]byte(head+"  - "+strings.ReplaceAll(steps, ";", "\n  - ")), "p.yaml")
		if err != nil {
			t.Fatal(err)
		}
		compiled, err := Compile(p, Options{})
		if err != nil {
			t.Fatal(err)
		}
		var got []int
		for _, cut := range compiled.Cuts() {
			got = append(got, cut.Link)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: cut at %v, want %v", steps, got, want)
		}
	}
}
