package join

import (
	"bytes"
	"fmt"
	"slices"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/delta"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table"
	"example.com/garnish/internal/table/near"
)

// maxExplained bounds the elements of one array that are explained.
const maxExplained = 10

// Hint adds the likely causes of its misses to the join's figures.
func (j *Join) Hint(tables []near.Table, summary *report.Summary) {
	j.tally.mu.Lock()
	defer j.tally.mu.Unlock()
	if at := slices.IndexFunc(summary.Joins, func(figures report.Join) bool { return figures.Step == j.name }); at >= 0 {
		summary.Joins[at].Hints = j.search(tables, j.probes[0]).Hints(&j.tally.unknown, summary.Joins[at])
	}
}

func (j *Join) search(tables []near.Table, p probe) *near.Search {
	index := j.table.Indexes[p.index]
	search := &near.Search{
		Table: tables[j.table.Number], Index: p.index, Columns: index.Columns, Key: j.table.Spec.Key,
		Parts: len(p.fields), Normalize: j.table.Normalize,
	}
	if index.Match != table.Exact || p.words != nil {
		search.Rows = nil
	}
	return search
}

// Explain returns each lookup that Apply would make for an event. It changes nothing.
func (j *Join) Explain(tables []near.Table, e *event.Event) (lookups []report.Lookup, err error) {
	s := j.scratch.Get().(*scratch)
	defer j.scratch.Put(s)
	s.members = append(s.members[:0], e)
	if j.each != nil && j.loadElements(s, e) != nil {
		return nil, nil // Apply gives the event this error
	}
	for _, member := range s.members[:min(len(s.members), maxExplained)] {
		for _, p := range j.probes {
			lookup, err := j.explainProbe(j.search(tables, p), p, member)
			if err != nil {
				return nil, err
			}
			lookups = append(lookups, lookup)
			if lookup.Row != nil {
				break
			}
		}
	}
	return lookups, nil
}

// ExplainKey looks up one of the join's keys, given the text of its parts, in the table's latest
// rows. It changes nothing, and reports false if the join has no such key.
func (j *Join) ExplainKey(tables []near.Table, way int, parts []string) (lookup report.Lookup, ok bool, err error) {
	if way < 0 || way >= len(j.probes) || j.probes[way].words != nil || len(parts) != len(j.probes[way].fields) {
		return lookup, false, nil
	}
	p := j.probes[way]
	lookup = j.newLookup(p)
	for _, part := range parts {
		lookup.Key = append(lookup.Key, event.AppendString(nil, part))
	}
	query := table.Query{Key: event.KeyOfTexts(parts, j.table.Normalize), At: event.MaxTime}
	search := j.search(tables, p)
	err = j.explainQuery(&lookup, search, query)
	if lookup.Reason == table.UnknownKey.String() {
		lookup.Near = search.Keys(query.Key)
	}
	return lookup, true, err
}

func (j *Join) newLookup(p probe) report.Lookup {
	lookup := report.Lookup{Table: j.table.Spec.Name, Columns: p.columns}
	if p.columns == nil {
		lookup.Columns = j.table.Spec.Key
	}
	for _, field := range p.fields {
		lookup.Fields = append(lookup.Fields, field.String())
	}
	return lookup
}

func (j *Join) explainProbe(search *near.Search, p probe, e *event.Event) (report.Lookup, error) {
	lookup := j.newLookup(p)
	for _, field := range p.fields {
		lookup.Key = append(lookup.Key, bytes.Clone(orNull(e.Get(field))))
	}
	at, timed := j.versionTime(e)
	key, keyed := e.AppendKey(nil, p.fields, j.table.Normalize)
	if !keyed || !timed {
		lookup.Reason = table.NoKey.String()
		lookup.Detail = whyNoKey(e, p.fields)
		return lookup, nil
	}
	if p.words != nil {
		s := &scratch{queries: []table.Query{{Key: key}}}
		j.findWords(s, p.words(search.View), new(event.Arena))
		lookup.Row = s.queries[0].Row
		if lookup.Row == nil {
			lookup.Reason = table.UnknownKey.String()
			lookup.Detail = "the text has none of the table's words"
		}
		return lookup, nil
	}
	if j.asOf != config.Latest {
		lookup.AsOf = string(e.Time.AppendRFC3339(nil))
	}
	query := []table.Query{{Key: key, At: at, MaxAge: j.maxAge}}
	if err := j.table.RespellAt(search.View, p.index, query, e, p.fields); err != nil {
		return lookup, err
	}
	err := j.explainQuery(&lookup, search, query[0])
	if lookup.Reason == table.UnknownKey.String() {
		lookup.Near = append(search.Keys(key), j.otherFields(search, e)...)
	}
	return lookup, err
}

// explainQuery fills in a lookup's answer.
func (j *Join) explainQuery(lookup *report.Lookup, search *near.Search, query table.Query) error {
	q, err := j.askOne(search, query)
	if err != nil {
		return err
	}
	if q.Row != nil && !j.many && q.Since != event.MinTime {
		lookup.Version = string(q.Since.AppendRFC3339(nil))
	}
	if q.Row != nil && !j.many && q.Exceeds(q.Since) {
		q.Row, q.Miss = nil, table.TooOld
	}
	lookup.Row = q.Row
	if q.Row == nil {
		lookup.Reason = q.Miss.String()
		lookup.Detail = j.whyMissed(search, q)
	}
	return nil
}

// askOne gives whole rows, whatever fields the join takes of them.
func (j *Join) askOne(search *near.Search, q table.Query) (table.Query, error) {
	if !j.many {
		queries := []table.Query{q}
		err := search.View.Lookup(search.Index, queries, new(event.Arena))
		return queries[0], err
	}
	rows, err := search.View.LookupAll(nil, search.Index, &q, new(event.Arena))
	q.Row = nil
	if len(rows) > 0 {
		q.Row = slices.Concat([]byte("["), bytes.Join(rows, []byte(",")), []byte("]"))
		q.Miss = table.Hit
	}
	return q, err
}

func whyNoKey(e *event.Event, fields []*event.Path) string {
	for _, field := range fields {
		value := e.Get(field)
		if _, ok := event.AppendKey(nil, value, 0); ok {
			continue
		}
		if value != nil {
			return fmt.Sprintf("%s is %s", field, event.KindOf(value))
		}
		var names []string
		for name := range event.Members(e.JSON()) {
			names = append(names, string(event.Text(name)))
		}
		if meant, ok := config.Nearest(field.String(), names); ok {
			return fmt.Sprintf("the event has no field %s, but it has %q", field, meant)
		}
		return fmt.Sprintf("the event has no field %s", field)
	}
	return "the event has no time"
}

func (j *Join) whyMissed(search *near.Search, q table.Query) string {
	switch q.Miss {
	case table.Deleted:
		return "the row has been deleted"
	case table.Expired:
		return whyExpired(j.table.Spec)
	case table.TooOld:
		return "the version in force is older than max_age"
	case table.HistoryExpired:
		return "the table no longer retains versions of that time"
	case table.NotYetValid:
		if latest, err := j.askOne(search, table.Query{Key: q.Key, At: event.MaxTime}); err == nil && latest.Row != nil && !j.many {
			return fmt.Sprintf("every version is later than the event; the latest is from %s", latest.Since.AppendRFC3339(nil))
		}
		return "every version is later than the event"
	default:
		if search.Rows != nil && search.Count == 0 {
			return "the table is empty"
		}
		return ""
	}
}

func whyExpired(t *config.Table) string {
	const ended = "the last version that began by then had reached its until"
	switch {
	case t.Expire == 0:
		return ended
	case t.Until != "":
		return ended + ", or was older than expire"
	}
	return fmt.Sprintf("the row was not written again within expire, which is %v", t.Expire)
}

// otherFields finds the event's fields that would serve as the key.
func (j *Join) otherFields(search *near.Search, e *event.Event) (found []report.Near) {
	if search.Rows == nil || search.Parts > 1 {
		return nil
	}
	for name, value := range event.Members(e.JSON()) {
		key, keyed := event.AppendKey(nil, value, j.table.Normalize)
		if !keyed || len(found) == maxExplained {
			continue
		}
		if q, err := j.askOne(search, table.Query{Key: key, At: event.MaxTime}); err == nil && q.Row != nil {
			field := delta.Name(string(event.Text(name)))
			found = append(found, report.Near{Kind: "field", Key: string(key), Differs: "is in the event's field " + field, Remedy: "with key: " + field})
		}
	}
	return found
}
