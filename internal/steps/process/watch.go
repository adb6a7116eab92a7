package process

import (
	"bytes"
	"fmt"
	"slices"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table"
)

// A watch is a handler for changes to a table's rows. The task stores each row as
// the handler last saw it, so a change is told once, whenever the task restarts.
type watch struct {
	table  *Table
	prefix []byte
	handle Handler
}

// Watch sets the handler for changes to a table.
func (p *Plan) Watch(t *Table, handle Handler) {
	p.open()
	if t.use == nil {
		return
	}
	if slices.ContainsFunc(p.watches, func(w *watch) bool { return w.table.use == t.use }) {
		p.refuse("two handlers are set for changes to %s", t.Label)
	}
	p.watches = append(p.watches, &watch{t, pieceOf(rowPiece, t.use.Spec.Name), handle})
}

// A watcher is a watch within one task.
type watcher struct {
	*watch
	seen    table.View
	suspect []string // the keys whose rows may differ from those stored, in order
}

// tellChange looks at one row that may have changed, and reports whether there was one.
func (in *instance) tellChange(w *watcher) (worked bool, err error) {
	if view := in.ctx.Tables.Views[w.table.use.Number]; len(w.suspect) == 0 && view != w.seen {
		w.suspect, err = in.suspects(w, view)
		if err != nil {
			return false, err
		}
		slices.Sort(w.suspect)
		w.suspect = slices.Compact(w.suspect)
		w.seen = view
	}
	if len(w.suspect) == 0 {
		w.suspect = nil
		return false, nil
	}
	key := []byte(w.suspect[0])
	local := in.ctx.Space.Local()
	w.suspect = w.suspect[1:]
	piece := slices.Concat(w.prefix, key)
	row, err := w.table.row(&in.Call, key, event.MaxTime)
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

func (in *instance) suspects(w *watcher, view table.View) (keys []string, err error) {
	if w.seen != nil {
		if changed, _, known := view.Changed(w.table.index, w.seen); known {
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
