// Package rulebook is what tables of rules and of patterns have in common: rows
// with an id and a priority that are compiled one by one, put in order, indexed,
// given a version, and counted.
package rulebook

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table"
	"example.com/garnish/internal/table/catalog"
	"example.com/garnish/internal/task/operator"
)

const (
	ruleBytes = 512 // of memory for any rule, beside its text and what it compiles to
	// maxCheckedBytes bounds the rules that are remembered between Check and Compile.
	maxCheckedBytes = 16 << 20
)

// Kind describes rules whose compiled form is R, and whose index is I.
type Kind[R, I any] struct {
	Noun string // what messages call one
	// Compile reads a row, and says about how much memory the result holds. It
	// reports errors to the row.
	Compile func(row *Row) (compiled R, bytes int64)
	// Try may refuse an enabled rule that is new, by what the step has seen lately. It may be nil.
	Try func(compiled *R) error
	// Remembers describes what a rule keeps of earlier events, if anything. It may be nil.
	Remembers func(compiled *R) string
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
	text     xxh3.Uint128 // of the row as it is written
	digest   xxh3.Uint128 // of what the row means
	warned   atomic.Bool
	bytes    int64
}

// Book is the table.Compiler of one step. A change compiles and sorts only the
// rows that are new; the index is built anew.
type Book[R, I any] struct {
	kind    Kind[R, I]
	step    string
	table   *catalog.TableUse
	passive []string // see passiveColumns
	warner  *report.Warner
	errors  *event.Path // of ErrorsField
	in      func(table.View) *Edition[R, I]

	latest          atomic.Pointer[Edition[R, I]]
	events, matched atomic.Int64
	refusals        faults
	counting        sync.Mutex // guards the hits of every edition

	mu           sync.Mutex // guards what follows, and calls of Kind's functions
	checked      map[xxh3.Uint128]*Rule[R]
	checkedBytes int64
}

// New returns the book of a step, and has the table keep it up to date.
func New[R, I any](name string, use *catalog.TableUse, env *operator.Env, kind Kind[R, I]) *Book[R, I] {
	b := &Book[R, I]{kind: kind, step: name, table: use, passive: passiveColumns(use.Spec), warner: env.Warner}
	use.HoldsRules = true
	b.errors = env.Layout.Path(ErrorsField)
	b.checked = map[xxh3.Uint128]*Rule[R]{}
	b.in = catalog.Compile[*Edition[R, I]](use, b)
	b.latest.Store(&Edition[R, I]{book: b})
	return b
}

// In returns the edition that goes with a batch's tables.
func (b *Book[R, I]) In(tables *catalog.Tables) *Edition[R, I] {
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
	if _, known := b.Latest().byText[text]; known {
		return nil
	}
	rule, err := b.newRule(text, row)
	if err != nil {
		return err
	}
	// Compile does not try rules again: a log cannot take back a record that it has taken in.
	if b.kind.Try != nil && rule.enabled {
		if err := b.kind.Try(&rule.Compiled); err != nil {
			return fmt.Errorf("%s %q: %w", b.kind.Noun, rule.ID, err)
		}
	}
	if b.checkedBytes < maxCheckedBytes {
		b.checked[text] = rule
		b.checkedBytes += rule.bytes
	}
	return nil
}

func digestOf(row table.Row) xxh3.Uint128 { return xxh3.Hash128Seed(row.JSON, xxh3.Hash(row.Key)) }

// newRule compiles a row that the latest edition lacks, unless Check has done so.
func (b *Book[R, I]) newRule(text xxh3.Uint128, row table.Row) (*Rule[R], error) {
	if checked := b.checked[text]; checked != nil {
		return checked, nil
	}
	r := b.newRow(row)
	rule := &Rule[R]{ID: r.id, JSON: r.idJSON, key: bytes.Clone(row.Key), text: text}
	rule.priority = r.number("priority")
	rule.enabled = r.Bool("enabled", true)
	rule.Compiled, rule.bytes = b.kind.Compile(r)
	if err := r.finish(); err != nil {
		return nil, fmt.Errorf("%s %q: %w", b.kind.Noun, rule.ID, err)
	}
	rule.digest = xxh3.Hash128(r.meaning)
	rule.bytes += ruleBytes + int64(len(row.JSON))
	return rule, nil
}

// Compile implements table.Compiler.
func (b *Book[R, I]) Compile(rows iter.Seq[table.Row], room int64) (table.Compiled, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer func() { b.checked, b.checkedBytes = map[xxh3.Uint128]*Rule[R]{}, 0 }()
	last := b.Latest()
	held := int64(0)
	kept := make([]entry[R], len(last.all))
	var added []*Rule[R]
	for row := range rows {
		text := digestOf(row)
		if at, known := last.byText[text]; known {
			kept[at] = last.all[at]
			held += kept[at].bytes
		} else {
			rule, err := b.newRule(text, row)
			if err != nil {
				return nil, err
			}
			added = append(added, rule)
			held += rule.bytes
		}
		if held > room {
			return nil, &table.RoomError{Room: room}
		}
	}
	kept = slices.DeleteFunc(kept, func(e entry[R]) bool { return e.Rule == nil })
	return newEdition(b, mergeInOrder(kept, last.entriesOf(added)), held), nil
}

// Refused implements table.Compiler.
func (b *Book[R, I]) Refused(err error) { b.refusals.add(err) }

// Terms implements table.Compiler.
func (b *Book[R, I]) Terms() string {
	return fmt.Sprintf("%016x", xxh3.HashString(b.kind.Noun+b.kind.Terms))
}
