// Package scaffold drafts a pipeline from samples of its files.
package scaffold

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"example.com/garnish/internal/config"
)

// File is a file, or a glob, to draft a pipeline for.
type File struct {
	Name    string        // what to call it, as far as that is fit for a field's name
	Path    string        // where to read it now
	Written string        // its path as the pipeline is to spell it
	Saved   config.Source // the settings that say how it was saved
}

// Draft is a pipeline for a person to go on from.
type Draft struct {
	YAML     string
	Unjoined []File // the tables for which no key was found
}

// New samples the files and drafts the pipeline that joins them.
func New(ctx context.Context, events File, tables []File) (Draft, error) {
	input, err := read(ctx, events, maxEvents)
	if err != nil {
		return Draft{}, err
	}
	input.name = plainName(events.Name)
	var (
		samples []*sample
		names   []string
	)
	for _, f := range tables {
		table, err := read(ctx, f, maxRows)
		if err != nil {
			return Draft{}, err
		}
		table.name = unused(plainName(f.Name), names)
		samples = append(samples, table)
		names = append(names, table.name)
	}
	joins, unjoined := plan(input, samples)
	draft := Draft{YAML: write(input, joins, unjoined)}
	for _, table := range unjoined {
		draft.Unjoined = append(draft.Unjoined, table.file)
	}
	return draft, nil
}

// join is a step of the draft.
type join struct {
	link
	key   []string // the fields, as paths from the event or from an element of each
	each  string
	into  string
	rival string // another field that fits about as well
}

// plan takes the best link that there is, again and again. The columns of a
// table that has been joined are fields to look up the others by.
func plan(input *sample, tables []*sample) (joins []join, unjoined []*sample) {
	var links []link
	taken := slices.Clone(input.topLevel)
	reached := map[*sample]join{}
	unjoined = slices.Clone(tables)
	for from := input; ; {
		if from != nil {
			for _, table := range unjoined {
				links = append(links, linksOf(from, table, input.time != nil)...)
			}
		}
		if len(links) == 0 {
			return joins, unjoined
		}
		slices.SortStableFunc(links, byScore)
		best := links[0]
		roles := rolesOf(best, links)
		for i, l := range roles {
			j := place(l, reached[l.from])
			j.into = l.table.name
			if len(roles) > 1 {
				j.into = plainName(l.fields[0].path) + "_" + j.into
			}
			j.into = unused(j.into, taken)
			taken = append(taken, j.into)
			if i == 0 {
				j.rival = rivalOf(roles, links)
				reached[l.table] = j
			}
			joins = append(joins, j)
		}
		unjoined = slices.DeleteFunc(unjoined, func(s *sample) bool { return s == best.table })
		links = slices.DeleteFunc(links, func(l link) bool {
			return l.table == best.table || l.doubtful && slices.Equal(l.fields, best.fields)
		})
		from = best.table
		from.depth = best.from.depth + 1
		from.inElement = reached[from].each != ""
		if best.kind == many {
			from = nil // its rows are in an array
		}
	}
}

// place spells a link's fields as the event has them after the join via.
func place(l link, via join) join {
	j := join{link: l, each: via.each}
	prefix := ""
	if via.into != "" {
		prefix = via.into + "."
	}
	if array := l.fields[0].array; array != "" {
		j.each = prefix + array
		prefix = ""
	}
	for _, field := range l.fields {
		j.key = append(j.key, prefix+field.path)
	}
	return j
}

// rolesOf returns best and the links that are as sure and name other rows of
// its table, as a flight's origin and destination do.
func rolesOf(best link, links []link) []link {
	const minHits = 0.8
	roles := []link{best}
	for _, l := range links[1:] {
		same := l.from == best.from && l.kind == best.kind && l.normalize&^best.normalize == 0 && slices.Equal(l.columns, best.columns)
		if same && len(l.fields) == 1 && !l.doubtful && !best.doubtful && l.hits >= minHits && l.fields[0].distinct() > 1 &&
			(!l.columns[0].counts() || l.likeness >= sameName) {
			roles = append(roles, l)
		}
	}
	return roles
}

// rivalOf names a field that fits the same column about as well as the chosen ones.
func rivalOf(roles, links []link) string {
	const margin = 0.25
	best := roles[0]
	for _, l := range links {
		chosen := slices.ContainsFunc(roles, func(role link) bool { return slices.Equal(role.fields, l.fields) })
		if l.from == best.from && slices.Equal(l.columns, best.columns) && !chosen && l.score > best.score-margin {
			return list(pathsOf(l.fields))
		}
	}
	return ""
}

// plainName returns a name that needs no care in a path or an expression.
func plainName(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	name = strings.Join(words, "_")
	if name == "" || unicode.IsDigit([]rune(name)[0]) {
		return "data" + name
	}
	return name
}

func unused(name string, taken []string) string {
	free := name
	for n := 2; slices.Contains(taken, free); n++ {
		free = fmt.Sprintf("%s_%d", name, n)
	}
	return free
}
