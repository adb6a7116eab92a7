package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestStandbys(t *testing.T) {
	for _, c := range []struct{ setting, runner, want string }{
		{"", "kafka", "1 standbys"},
		{"standbys: 0", "kafka", "0 standbys"},
		{"standbys: 2", "kafka", "2 standbys"},
		{"standbys: -1", "kafka", "standbys cannot be negative"},
		{"standbys: many", "kafka", "not a whole number"},
		{"standbys: 1", "local", "the local runner has only one"},
	} {
		text := fmt.Sprintf("runner: %s\nkafka: {brokers: 'localhost:9092', %s}\ninputs: {in: {topic: in}}\noutputs: {out: {topic: out}}", c.runner, c.setting)
		p, err := Parse([]byte(text), "p.yaml")
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(Standbys(p.Kafka), " standbys")
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%q on the %s runner: got %s, want %s", c.setting, c.runner, got, c.want)
		}
	}
}
