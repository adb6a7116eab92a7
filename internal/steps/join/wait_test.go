package join_test

import (
	"fmt"
	"slices"
	"testing"

	"example.com/garnish/garnishtest"
)

// There are enough changes for the wait buffer to be sorted, and searched by span.
func TestEachRowReleasesTheEventsThatItMatches(t *testing.T) {
	const rows = 24
	for name, c := range map[string]struct{ match, row, key string }{
		"network":       {"column: net, match: cidr", `"net":"10.%d.0.0/17"`, `"10.%d.127.255"`},
		"IPv6 network":  {"column: net, match: cidr", `"net":"2001:%d::/33"`, `"2001:%d:7fff::1"`},
		"prefix":        {"column: start, match: prefix", `"start":"+4%d-"`, `"+4%d-123"`},
		"number range":  {"column: [from, to], match: range", `"from":%d1,"to":%[1]d5.0`, `%d5`},
		"address range": {"column: [from, to], match: range", `"from":"10.0.%d.1","to":"10.0.%[1]d.9"`, `"10.0.%d.1"`},
		"text range":    {"column: [from, to], match: range", `"from":"a%d-b","to":"a%[1]d-d"`, `"a%d-c"`},
	} {
		t.Run(name, func(t *testing.T) {
			p := garnishtest.Parse(t, `
inputs: {events: {}}
tables: {rows: {key: id}}
steps:
  - join: {table: rows, key: k, wait: {for: 1h}, `+c.match+`}
  - remove: [rows]`, garnishtest.Options{})
			event := func(i int) string { return `{"k":` + fmt.Sprintf(c.key, i) + `}` }
			for i := 1; i <= rows; i++ {
				p.Send("events", event(i), event(i))
			}
			for i := rows; i > 0; i-- {
				p.Send("events", event(i))
				p.Put("rows", fmt.Sprintf(`{"id":%d,`, i)+fmt.Sprintf(c.row, i)+`}`)
				if got, want := p.Output(""), slices.Repeat([]string{event(i)}, 3); !slices.Equal(got, want) {
					t.Fatalf("row %d released %q, want %q", i, got, want)
				}
			}
		})
	}
}
