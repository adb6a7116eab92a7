package process

import (
	"bytes"
	"fmt"
	"slices"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/steps/process/host"
	"example.com/garnish/internal/table"
	"example.com/garnish/internal/table/catalog"
)

// A watch is a handler for changes to a table's rows. The task stores each row as
// the handler last saw it, so a change is told once, whenever the task restarts.
type watch struct {
	table  *host.Table
	prefix []byte
	handle host.Handler
}

// OnChange implements host.Planner.
func (p *Plan) OnChange(t *host.Table, handle host.Handler) {
	p.checkOpen()
	if t.Number == host.NoTable {
		return
	}
	if slices.ContainsFunc(p.watches, func(w *watch) bool { return w.table.Number == t.Number }) {
		p.refuse("two handlers are set for changes to %s", t.Label)
	}
	p.watches = append(p.watches, &watch{t, pieceOf(rowPiece, p.env.Tables[t.Number].Spec.Name), handle})
}

// A watcher is a watch within one task.
type watcher struct {
	*watch
	seen    table.View
	changed []string // the keys whose rows may differ from those stored, in order
}

// reportChange looks at one row that may have changed, and reports whether there was one.
func (in *instance) reportChange(w *watcher) (worked bool, err error) {
	view := in.ctx.Tables.Views[w.table.Number]
	if len(w.changed) == 0 && view != w.seen {
		w.changed, err = in.changedKeys(w, view)
		if err != nil {
			return false, err
		}
		slices.Sort(w.changed)
		w.changed = slices.Compact(w.changed)
		w.seen = view
	}
	if len(w.changed) == 0 {
		w.changed = nil
		return false, nil
	}
	key := []byte(w.changed[0])
	local := in.ctx.Space.Local()
	w.changed = w.changed[1:]
	piece := slices.Concat(w.prefix, key)
	row, err := in.row(w.table, key, event.MaxTime)
	in.Before = bytes.Clone(local.Get(piece))
	in.After = bytes.Clone(row)
	if err != nil || bytes.Equal(in.Before, in.After) {
		return true, err
	}
	if row == nil {
		local.Delete(piece)
	} else {
		local.Set(piece, row)
	}
	in.begin(nil, false)
	in.run(w.handle)
	in.finish("change to", []byte(w.table.Label))
	return true, nil
}

func (in *instance) changedKeys(w *watcher, view table.View) (keys []string, err error) {
	if w.seen != nil {
		if changed, _, known := view.Changed(catalog.KeyIndex, w.seen); known {
			for key := range changed {
				keys = append(keys, string(key))
			}
			return keys, nil
		}
	}
	lister, ok := view.(table.Lister)
	if !ok {
		return nil, fmt.Errorf("the rows of %s cannot be listed, so its changes cannot be told", w.table.Label)
	}
	keys, err = lister.ListKeys()
	if err != nil {
		return nil, err
	}
	for piece := range in.ctx.Space.Local().Pieces(w.prefix) {
		key, ok := bytes.CutPrefix(piece, w.prefix)
		if !ok {
			break
		}
		keys = append(keys, string(key))
	}
	return keys, nil
}
