package ondemand

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"example.com/garnish/connector"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
)

// fetch returns the rows of a key, however long the source is down.
func (c *Cache) fetch(key string) ([][]byte, error) {
	var parts []string
	for part := range event.KeyParts([]byte(key), max(len(c.key), 1)) {
		parts = append(parts, string(part))
	}
	fetched, err := c.persist(parts)
	if errors.Is(err, source.ErrNoSuchPage) && c.isTrusted() {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	c.trust()
	var rows [][]byte
	for _, row := range fetched {
		row, err = c.shape(row)
		if err != nil {
			return nil, &connector.KeyError{Err: fmt.Errorf("%s: the row for this key: %w", c.config.Name, err)}
		}
		if err := c.checkShowsKey(row); err != nil {
			return nil, err
		}
		if row != nil && c.hasKey(row, parts) {
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// persist repeats a request through outages. Of the flights that meet one, the
// first keeps trying and the others wait for it, so that a source which is down
// gets one request at a time and the log gets one story.
func (c *Cache) persist(key []string) ([][]byte, error) {
	for {
		rows, err := c.ask(key)
		if _, down := errors.AsType[*connector.OutageError](err); !down {
			return rows, err
		}
		c.mu.Lock()
		outage := c.outage
		if outage == nil {
			c.outage = make(chan struct{})
		}
		c.mu.Unlock()
		if outage == nil {
			return c.outlast(key, err)
		}
		<-outage
	}
}

// outlast retries a request that has just failed with cause.
func (c *Cache) outlast(key []string, cause error) (rows [][]byte, err error) {
	err = c.config.Retry.Do(c.ctx, c.config.Log, c.config.Name, func() (err error) {
		err, cause = cause, nil
		if err == nil {
			rows, err = c.ask(key)
		}
		return err
	})
	c.mu.Lock()
	close(c.outage)
	c.outage = nil
	c.mu.Unlock()
	return rows, err
}

// ask makes one request. One that times out is an outage.
func (c *Cache) ask(key []string) ([][]byte, error) {
	ctx, cancel := context.WithTimeout(c.ctx, c.config.Settings.Timeout)
	defer cancel()
	rows, err := c.config.Fetcher.Fetch(ctx, key)
	switch {
	case err == nil:
		return rows, nil
	case c.ctx.Err() != nil:
		return nil, c.ctx.Err()
	case ctx.Err() != nil:
		return nil, &connector.OutageError{Err: fmt.Errorf("no answer within %v (on_demand.timeout)", c.config.Settings.Timeout)}
	}
	return nil, err
}

// shape returns the row as the table holds it, on one line and in memory of its own, or nil.
func (c *Cache) shape(row []byte) ([]byte, error) {
	if err := event.Validate(row); err != nil {
		return nil, err
	}
	row = bytes.TrimSpace(row)
	if row[0] != '{' {
		return nil, fmt.Errorf("a row must be a JSON object, not %s", event.KindOf(row))
	}
	if bytes.ContainsAny(row, "\r\n") {
		var line bytes.Buffer
		if err := json.Compact(&line, row); err != nil {
			return nil, err
		}
		row = line.Bytes()
	}
	if c.config.Shape == nil {
		return bytes.Clone(row), nil
	}
	c.shaping.Lock()
	defer c.shaping.Unlock()
	row, err := c.config.Shape(row)
	return bytes.Clone(row), err
}

// checkShowsKey refuses a row of a loose source that lacks a column of the key.
func (c *Cache) checkShowsKey(row []byte) error {
	for _, path := range c.key {
		if c.config.Loose && row != nil && path.In(row) == nil {
			return fmt.Errorf(`%s: the query must select the key's column %s, since a database finds row 7 for "007"; add it`, c.config.Name, path)
		}
	}
	return nil
}

// hasKey reports whether each key column that the row has holds what was asked
// for. Sources compare more loosely than we do: to MySQL, "42abc" is 42.
func (c *Cache) hasKey(row []byte, parts []string) bool {
	for i, path := range c.key {
		if value := path.In(row); value != nil {
			if part, ok := event.AppendKey(nil, value, c.config.Normalize); !ok || string(part) != parts[i] {
				return false
			}
		}
	}
	return true
}
