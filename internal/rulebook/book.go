// Package rulebook is what tables of rules and of patterns have in common: rows
// with an id and a priority that are compiled one by one, put in order, indexed,
// given a version, and counted.
package rulebook

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"example.com/garnish/internal/event"
	"example.com/garnish/internal/report"
	"example.com/garnish/internal/step"
	"example.com/garnish/internal/table"
)

const (
	ruleBytes = 512 // of memory for any rule, beside its text and what it compiles to
	// mostCheckedBytes bounds the rules that are remembered between Check and Compile.
	mostCheckedBytes = 16 << 20
)

// Kind describes rules whose compiled form is R, and whose index is I.
type Kind[R, I any] struct {
	Noun string // what messages call one
	// Compile reads a row, and says about how much memory the result holds. It
	// reports errors to the row.
	Compile func(row *Row) (compiled R, bytes int64)
	// Index is given the enabled rules, in order.
	Index func(rules []*Rule[R]) I
	Terms string // see table.Compiler
}

// Rule is one compiled row. Editions share it.
type Rule[R any] struct {
	Compiled R
	ID       string
	JSON     []byte // the id, as the row has it

	key      []byte
	priority float64
	enabled  bool
	digest   xxh3.Uint128 // of what the row means
	warned   atomic.Bool
	bytes    int64
}

// Book is the table.Compiler of one step. A change compiles only the rows that
// are new; what is built anew is their order and the index.
type Book[R, I any] struct {
	kind   Kind[R, I]
	step   string
	table  *step.TableUse
	warner *report.Warner
	in     func(table.View) *Edition[R, I]

	latest          atomic.Pointer[Edition[R, I]]
	events, matched atomic.Int64
	refusals        faults
	counting        sync.Mutex // guards the hits of every edition

	mu           sync.Mutex // guards what follows, and calls of Kind's functions
	checked      map[xxh3.Uint128]*Rule[R]
	checkedBytes int64
}

// New returns the book of a step, and has the table keep it up to date.
func New[R, I any](name string, use *step.TableUse, env *step.Env, kind Kind[R, I]) *Book[R, I] {
	b := &Book[R, I]{kind: kind, step: name, table: use, warner: env.Warner, checked: map[xxh3.Uint128]*Rule[R]{}}
	b.in = step.Compile[*Edition[R, I]](use, b)
	b.latest.Store(&Edition[R, I]{book: b})
	return b
}

// In returns the edition that goes with a batch's tables.
func (b *Book[R, I]) In(tables *step.Tables) *Edition[R, I] {
	e := b.in(tables.Views[b.table.Number])
	if e.book != b {
		return b.borrow(e)
	}
	return e
}

// Latest returns the edition that was last put in force.
func (b *Book[R, I]) Latest() *Edition[R, I] { return b.latest.Load() }

// Check implements table.Compiler.
func (b *Book[R, I]) Check(row table.Row) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	text := digestOf(row)
	rule, err := b.rule(text, row)
	if err == nil && b.checkedBytes < mostCheckedBytes && b.Latest().byText[text] == nil {
		b.checked[text] = rule
		b.checkedBytes += rule.bytes
	}
	return err
}

func digestOf(row table.Row) xxh3.Uint128 { return xxh3.Hash128Seed(row.JSON, xxh3.Hash(row.Key)) }

func (b *Book[R, I]) rule(text xxh3.Uint128, row table.Row) (*Rule[R], error) {
	if known := cmp.Or(b.Latest().byText[text], b.checked[text]); known != nil {
		return known, nil
	}
	r := newRow(row, b.table.Spec, b.kind.Noun, b.warner)
	rule := &Rule[R]{ID: r.id, JSON: r.idJSON, key: bytes.Clone(row.Key)}
	rule.priority, rule.enabled = r.number("priority"), r.Bool("enabled", true)
	rule.Compiled, rule.bytes = b.kind.Compile(r)
	if err := r.finish(); err != nil {
		return nil, fmt.Errorf("%s %q: %w", b.kind.Noun, rule.ID, err)
	}
	rule.digest, rule.bytes = xxh3.Hash128(r.meaning), rule.bytes+ruleBytes+int64(len(row.JSON))
	return rule, nil
}

// Compile implements table.Compiler.
func (b *Book[R, I]) Compile(rows iter.Seq[table.Row], room int64) (table.Compiled, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer func() { b.checked, b.checkedBytes = map[xxh3.Uint128]*Rule[R]{}, 0 }()
	last := b.Latest()
	e := &Edition[R, I]{book: b, byText: make(map[xxh3.Uint128]*Rule[R], len(last.byText))}
	for row := range rows {
		text := digestOf(row)
		rule, err := b.rule(text, row)
		if err != nil {
			return nil, err
		}
		if e.bytes += rule.bytes; e.bytes > room {
			return nil, &table.RoomError{Room: room}
		}
		e.byText[text], e.all = rule, append(e.all, rule)
	}
	slices.SortFunc(e.all, func(x, y *Rule[R]) int {
		if x.priority != y.priority {
			return cmp.Compare(y.priority, x.priority)
		}
		return cmp.Or(event.CompareKeys([]byte(x.ID), []byte(y.ID), 1), bytes.Compare(x.key, y.key))
	})
	e.finish(last)
	return e, nil
}

// Refused implements table.Compiler.
func (b *Book[R, I]) Refused(err error) { b.refusals.add(err) }

// Terms implements table.Compiler.
func (b *Book[R, I]) Terms() string {
	return fmt.Sprintf("%016x", xxh3.HashString(b.kind.Noun+b.kind.Terms))
}
