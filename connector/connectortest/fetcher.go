package connectortest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"example.com/garnish/connector"
)

// TestFetcher checks a fetcher. setUp returns one for a table that holds these rows,
// whose key is the field "key". Some rows share a key, and some keys need escaping.
func TestFetcher(t *testing.T, setUp func(t *testing.T, rows []Event) connector.Fetcher) {
	t.Helper()
	runChecks(t, fetcherChecks, func(t *testing.T) connector.Fetcher { return setUp(t, tableRows()) })
}

var fetcherChecks = []check[connector.Fetcher]{
	{"a key gives all its rows", fetchesKnownKeys},
	{"an unknown key gives no rows and no error", fetchesUnknownKeys},
	{"rows outlast the next fetch", leavesRowsAlone},
	{"a cancelled fetch is no miss", reportsCancellation},
	{"several fetches at once", fetchesConcurrently},
}

// knownKeys has the key of each row.
var knownKeys = []string{"a", "b", "many", "many", "many", "007", "7", "two words", "a/b?c=d&e#f", "50%", "o'clock", "größe"}

func tableRows() []Event {
	var rows []Event
	for i, key := range knownKeys {
		rows = append(rows, newEvent(i+1, key))
	}
	return rows
}

func fetchesKnownKeys(ctx context.Context, f connector.Fetcher) error {
	return expectKeys(ctx, f, knownKeys...)
}

func fetchesUnknownKeys(ctx context.Context, f connector.Fetcher) error {
	return expectKeys(ctx, f, "absent", "man", "it's absent")
}

func fetchesConcurrently(ctx context.Context, f connector.Fetcher) error {
	return together(func(number int) error {
		return expectKeys(ctx, f, slices.Concat(knownKeys[number:], knownKeys[:number])...)
	})
}

func leavesRowsAlone(ctx context.Context, f connector.Fetcher) (err error) {
	answers := make([][][]byte, len(knownKeys))
	for i, key := range knownKeys {
		answers[i], err = fetch(ctx, f, key)
		if err != nil {
			return err
		}
	}
	for i, key := range knownKeys {
		if err := expectRows(key, answers[i]); err != nil {
			return err
		}
	}
	return nil
}

// reportsCancellation matters because a miss is cached, and a timeout is tried again.
func reportsCancellation(ctx context.Context, f connector.Fetcher) error {
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	rows, err := f.Fetch(ctx, []string{"a"})
	if _, blamesKey := errors.AsType[*connector.KeyError](err); blamesKey {
		return fmt.Errorf("a KeyError blames the key for the end of the context: %w", err)
	}
	if err == nil {
		return expectRows("a", rows)
	}
	return nil
}

func fetch(ctx context.Context, f connector.Fetcher, key string) (rows [][]byte, err error) {
	err = retry(ctx, func() (err error) {
		rows, err = f.Fetch(ctx, []string{key})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("key %q: Fetch: %w", key, err)
	}
	return rows, nil
}

func expectKeys(ctx context.Context, f connector.Fetcher, keys ...string) error {
	for _, key := range keys {
		rows, err := fetch(ctx, f, key)
		if err != nil {
			return err
		}
		if err := expectRows(key, rows); err != nil {
			return err
		}
	}
	return nil
}

// expectRows leaves out the rows of other keys, as a table does.
func expectRows(key string, rows [][]byte) error {
	var got []Event
	for _, text := range rows {
		row, err := parseEvent(text)
		if err != nil {
			return fmt.Errorf("key %q: %w", key, err)
		}
		got = append(got, row)
	}
	hasOtherKey := func(row Event) bool { return row.Key != key }
	got = slices.DeleteFunc(got, hasOtherKey)
	if err := compare(got, slices.DeleteFunc(tableRows(), hasOtherKey)); err != nil {
		return fmt.Errorf("key %q: %w", key, err)
	}
	return nil
}
