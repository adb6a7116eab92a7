package load

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"strings"
	"sync/atomic"

	"example.com/garnish/internal/format/intake"
	"example.com/garnish/internal/table"
)

var errTermsChanged = errors.New("the pipeline has changed, so records that were refused may be good now")

// compilation keeps what steps compile of a table in step with its rows. Readers
// get a view only once it has been compiled, and get both as one value. All but
// view belongs to the goroutine that changes the table.
type compilation struct {
	name      string
	table     *table.Table
	compilers []table.Compiler
	budget    *table.Budget

	published atomic.Pointer[table.View]
	source    table.View // the table's own view that was last published
	compiled  []table.Compiled
	held      int64
}

func newCompilation(cfg Config, t *table.Table) *compilation {
	c := &compilation{name: cfg.Use.Spec.Name, table: t, compilers: cfg.Use.Compilers, budget: cfg.Storage.Budget}
	if c.budget == nil {
		c.budget = table.NewBudget(math.MaxInt64)
	}
	return c
}

func (c *compilation) view() table.View {
	if view := c.published.Load(); view != nil {
		return *view
	}
	return c.table.View()
}

// current reports whether readers have the table's present rows.
func (c *compilation) current() bool { return c.compilers == nil || c.source == c.table.View() }

// update puts the table's present rows in force.
func (c *compilation) update() error {
	if c.current() {
		return nil
	}
	compiled, err := c.compile(c.table.InForce())
	if err != nil {
		return fmt.Errorf("table %s: %w", c.name, err)
	}
	c.publish(compiled)
	return nil
}

func (c *compilation) compile(rows iter.Seq2[table.Row, error]) (all []table.Compiled, err error) {
	var unread error
	readable := func(yield func(table.Row) bool) {
		for row, err := range rows {
			unread = err
			if err != nil || !yield(row) {
				return
			}
		}
	}
	room := c.budget.Room(c.held)
	for _, compiler := range c.compilers {
		compiled, err := compiler.Compile(readable, room)
		if err != nil {
			return nil, err
		}
		if unread != nil {
			return nil, unread
		}
		all = append(all, compiled)
		room -= compiled.Bytes()
	}
	return all, nil
}

// publish pairs the table's present view with compiled.
func (c *compilation) publish(compiled []table.Compiled) {
	var bytes int64
	for _, each := range compiled {
		each.Adopt()
		bytes += each.Bytes()
	}
	c.budget.Hold(bytes - c.held)
	c.source = c.table.View()
	c.compiled = compiled
	c.held = bytes
	view := table.WithCompiled(c.source, compiled)
	c.published.Store(&view)
}

func (c *compilation) refused(err error) {
	for _, compiler := range c.compilers {
		compiler.Refused(err)
	}
}

func (c *compilation) terms() string {
	var terms strings.Builder
	for _, compiler := range c.compilers {
		terms.WriteString(compiler.Terms())
	}
	return terms.String()
}

// commit puts a snapshot in force. vetted is nil if it equals the last.
func (c *compilation) commit(vetted []table.Compiled) error {
	if vetted == nil {
		return c.update()
	}
	c.publish(vetted)
	return nil
}

// resume compiles the rows that the last run kept. It returns why they must be
// read afresh, if they must.
func (l *logTable) resume() error {
	terms := l.compilation.terms()
	if l.saved.Rejected > 0 && l.saved.Terms != terms {
		return errTermsChanged
	}
	l.saved.Terms = terms
	return l.compilation.update()
}

// settle puts in force all that has been applied, at once. A log cannot take its
// records back, so if they do not fit, what was compiled last goes on until later
// records mend that.
func (l *logTable) settle() error {
	err := l.compilation.update()
	if err != nil && l.serving {
		l.Log.Error(fmt.Sprintf("%v; the last good version goes on", err))
		l.refused.Add(1)
		l.compilation.refused(err)
		l.compilation.publish(l.compilation.compiled)
		return nil
	}
	l.serving = err == nil
	return err
}

// announce logs every refused record of a compiled table, up to a limit for each
// job, since each is somebody's edit that did not take.
func (l *logTable) announce(bad []intake.Rejection) {
	const maxLogged = 10
	for i, e := range bad {
		err := fmt.Errorf("%s: %w", e.Place, e.Err)
		l.compilation.refused(err)
		if i < maxLogged {
			l.Log.Error(fmt.Sprintf("%v; table %s skips this record, and keeps the row that it had", err, l.Use.Spec.Name))
		}
	}
}
