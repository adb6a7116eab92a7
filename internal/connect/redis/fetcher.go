package redis

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/redis/go-redis/v9"

	"example.com/garnish/connector"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
)

// Fetcher is a table whose rows are the server's strings and hashes.
type Fetcher struct {
	server
	template config.Template
	parts    []int // of the table's key, for each name in the template
}

// NewFetcher connects to nothing. The template names only columns of key or, if there is one, "key".
func NewFetcher(settings config.RedisTable, key []string) (*Fetcher, error) {
	s, err := newServer(settings.URL)
	f := &Fetcher{server: s, template: config.ParseTemplate(settings.Key)}
	for _, name := range f.template.Names {
		f.parts = append(f.parts, max(slices.Index(key, name), 0))
	}
	return f, err
}

var (
	errNoRow   = &connector.KeyError{Err: errors.New("its Redis key holds neither a string nor a hash")}
	errNotText = &connector.KeyError{Err: errors.New("its Redis key holds bytes that are not UTF-8 text")}
)

// Fetch implements connector.Fetcher.
func (f *Fetcher) Fetch(ctx context.Context, key []string) ([][]byte, error) {
	values := make([]string, len(f.parts))
	for i, part := range f.parts {
		values[i] = key[part]
	}
	name := f.template.Expand(values)
	value, err := f.client.Get(ctx, name).Bytes()
	switch {
	case errors.Is(err, redis.Nil):
		return nil, nil
	case redis.HasErrorPrefix(err, "WRONGTYPE"):
		return f.fetchHash(ctx, name)
	case err != nil:
		return nil, explain(ctx, err)
	case !utf8.Valid(value):
		return nil, errNotText
	}
	return rowsOf(value), nil
}

func isObject(text []byte) bool { return bytes.HasPrefix(text, []byte("{")) }

// rowsOf leaves what looks like an object as it is, so that a broken one is reported.
func rowsOf(value []byte) [][]byte {
	trimmed := bytes.TrimSpace(value)
	if isObject(trimmed) {
		return [][]byte{trimmed}
	}
	if event.Validate(trimmed) != nil {
		trimmed = event.AppendString(nil, value)
	}
	elements := slices.Collect(event.Elements(trimmed))
	isNoRow := func(element []byte) bool { return !isObject(element) }
	if len(elements) > 0 && !slices.ContainsFunc(elements, isNoRow) {
		return elements
	}
	return [][]byte{slices.Concat([]byte(`{"value":`), trimmed, []byte("}"))}
}

func (f *Fetcher) fetchHash(ctx context.Context, name string) ([][]byte, error) {
	fields, err := f.client.HGetAll(ctx, name).Result()
	if redis.HasErrorPrefix(err, "WRONGTYPE") {
		return nil, errNoRow
	}
	if err != nil || len(fields) == 0 {
		return nil, explain(ctx, err)
	}
	row := []byte("{")
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		if !utf8.ValidString(field) || !utf8.ValidString(fields[field]) {
			return nil, errNotText
		}
		row = event.AppendMember(row, event.AppendString(nil, field), event.AppendString(nil, fields[field]))
	}
	return [][]byte{append(row, '}')}, nil
}
