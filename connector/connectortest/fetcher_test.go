package connectortest

import (
	"context"
	"errors"
	"strings"
	"testing"

	"example.com/garnish/connector"
)

type directory struct {
	flakiness
	has    flaw
	buffer []byte
}

func newDirectory(has flaw) connector.Fetcher { return &directory{has: has} }

func (d *directory) Fetch(ctx context.Context, parts []string) ([][]byte, error) {
	if err := d.strike(d.has); err != nil {
		return nil, err
	}
	if ctx.Err() != nil && d.has == "swallows errors" {
		return nil, nil
	}
	key := parts[0]
	if d.has == "does not escape" {
		key, _, _ = strings.Cut(key, "?")
	}
	var rows [][]byte
	for _, row := range tableRows() {
		if row.Key == key {
			rows = append(rows, row.JSON())
		}
	}
	switch {
	case d.has == "gives only the first row":
		rows = rows[:min(len(rows), 1)]
	case d.has == "fails on a miss" && rows == nil:
		return nil, errors.New("not found")
	case d.has == "reuses its buffer":
		d.buffer = append(d.buffer[:0], rows[0]...)
		rows[0] = d.buffer
	}
	return rows, ctx.Err()
}

func TestASoundFetcherPasses(t *testing.T) {
	expectPassed(t, fetcherChecks, newDirectory, "", outages)
}

func TestBrokenFetchersAreCaught(t *testing.T) {
	expectCaught(t, fetcherChecks, map[flaw]string{
		"gives only the first row": "a key gives all its rows",
		"does not escape":          "a key gives all its rows",
		"fails on a miss":          "an unknown key gives no rows and no error",
		"reuses its buffer":        "rows outlast the next fetch",
		"swallows errors":          "a cancelled fetch is no miss",
	}, newDirectory)
}
