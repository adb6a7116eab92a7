package feed

import (
	"bytes"
	"encoding/base64"
	"path/filepath"
	"strconv"

	"example.com/garnish/internal/event"
	"example.com/garnish/internal/table"
)

// aliases lets a tombstone, which has only a message's key, find a row whose key
// is a field of the value. It remembers the two keys, both ways, only where they
// differ, so a topic that is keyed as its table is costs nothing.
//
// They are rows of a second table. Its checkpoint counts its commits, and so does
// that of the first: if a crash has left the two apart, the topic is read afresh.
type aliases struct {
	storage table.Config
	table   *table.Table // nil until there is something to remember
	commits int64
	arena   event.Arena
}

// An alias's key is one of these, and then the key that it starts from.
const toRow, toMessage = 'r', 'm'

func newAliases(storage table.Config, name string) *aliases {
	storage.Name = name
	if storage.Dir != "" {
		storage.Dir = filepath.Join(storage.Dir, "keys")
	}
	return &aliases{storage: storage}
}

// restore reports whether the kept aliases are those of the given commit.
func (a *aliases) restore(commits int64) (matches bool, err error) {
	if a.commits = commits; commits == 0 {
		return true, nil
	}
	if a.table, err = table.Open(a.storage); err != nil {
		return false, err
	}
	return string(a.table.Checkpoint()) == strconv.FormatInt(commits, 10), nil
}

// forget drops all aliases. Their count goes on, so that it matches no older rows.
func (a *aliases) forget() (err error) {
	if a.table == nil {
		if a.table, err = table.Open(a.storage); err != nil {
			return err
		}
	}
	return a.commit(a.table.Replace(table.ReplaceOptions{MaxShrink: 1}))
}

func (a *aliases) commit(w *table.Writer) error {
	a.commits++
	_, err := w.Commit(strconv.AppendInt(nil, a.commits, 10))
	return err
}

// resolve learns from a job's rows and gives its tombstones their rows' keys. A
// tombstone whose row now belongs to another message is left with no key.
func (a *aliases) resolve(job *rowJob) error {
	if a.table == nil {
		if !job.differs() {
			return nil
		}
		if err := a.forget(); err != nil {
			return err
		}
	}
	a.arena.Reset()
	w := aliasWriter{Writer: a.table.Update(), arena: &a.arena}
	defer w.Abort()
	for _, l := range job.links {
		if row := &job.rows[l.index]; l.tombstone {
			row.Key = w.take(l.key)
		} else {
			w.pair(l.key, row.Key, row.Deleted)
		}
	}
	if w.err != nil || !w.changed {
		return w.err
	}
	return a.commit(w.Writer)
}

func (a *aliases) sync() error {
	if a.table == nil {
		return nil
	}
	return a.table.Sync()
}

func (a *aliases) close() error {
	if a.table == nil {
		return nil
	}
	return a.table.Close()
}

// aliasWriter keeps its first error. A key with no alias stands for itself.
type aliasWriter struct {
	*table.Writer
	arena   *event.Arena
	changed bool
	err     error
}

const aliasPrefix, aliasSuffix = `{"key":"`, `"}`

func (w *aliasWriter) pair(message, row []byte, deleted bool) {
	if !deleted {
		w.set(toRow, message, row)
		w.set(toMessage, row, message)
	}
}

// take forgets a message, and returns the key of its row or nil.
func (w *aliasWriter) take(message []byte) []byte {
	row := w.get(toRow, message)
	w.set(toRow, message, message)
	if !bytes.Equal(w.get(toMessage, row), message) {
		return nil
	}
	w.set(toMessage, row, row)
	return row
}

func (w *aliasWriter) name(direction byte, from []byte) []byte {
	return w.arena.Keep(append(append(w.arena.Tail(), direction), from...))
}

func (w *aliasWriter) get(direction byte, from []byte) []byte {
	if w.err != nil {
		return from
	}
	var row []byte
	if row, w.err = w.Latest(w.name(direction, from), w.arena); row == nil {
		return from
	}
	var to []byte
	to, w.err = base64.StdEncoding.AppendDecode(w.arena.Tail(), row[len(aliasPrefix):len(row)-len(aliasSuffix)])
	return w.arena.Keep(to)
}

func (w *aliasWriter) set(direction byte, from, to []byte) {
	if bytes.Equal(w.get(direction, from), to) || w.err != nil {
		return
	}
	row := table.Row{Key: w.name(direction, from), Deleted: bytes.Equal(from, to)}
	row.JSON = w.arena.Keep(append(base64.StdEncoding.AppendEncode(append(w.arena.Tail(), aliasPrefix...), to), aliasSuffix...))
	w.changed, w.err = true, w.Put([]table.Row{row})
}
