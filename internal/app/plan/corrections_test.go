package plan

import (
	"strings"
	"testing"

	"example.com/garnish/internal/config"
)

func TestOnKafkaARevisionMayNotRaceItsDeletion(t *testing.T) {
	const head = `
kafka: {brokers: "localhost:9092"}
inputs: {in: {topic: in, correct: {id: id, for: 1d}}}
outputs: {out: {topic: out, key: id}}
tables: {shops: {topic: shops, key: shop}}
steps:
  - join: {table: shops, key: shop, into: ., fields: [region]}
`
	const count = "compute: {n: {fn: count}}"
	for steps, races := range map[string]bool{
		"dedupe: {key: [region, id]}":                                   true,
		"features: {key: region, " + count + "};dedupe: {key: id}":      true,
		"dedupe: {key: [shop, id]}":                                     false,
		"features: {key: region, " + count + "};filter: features.n > 1": false,
		"dedupe: {key: region};window: {tumble: 1h, " + count + "}":     false,
	} {
		for _, runner := range []string{"kafka", "local"} {
			p, err := config.Parse([]byte("runner: "+runner+head+"  - "+strings.ReplaceAll(steps, ";", "\n  - ")), "p.yaml")
			if err != nil {
				t.Fatal(err)
			}
			_, err = Compile(p, Options{})
			refused := err != nil && strings.Contains(err.Error(), "can change region")
			if refused != (races && runner == "kafka") || err != nil && !refused {
				t.Errorf("%s, on %s: %v", steps, runner, err)
			}
		}
	}
}
