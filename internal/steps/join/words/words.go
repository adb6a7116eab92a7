// Package words finds the words and phrases of a list in a text.
package words

import (
	"bytes"

	"example.com/garnish/internal/data/automaton"
)

// Builder gathers the words of a List. The zero value is ready for use.
type Builder struct {
	sequences automaton.Builder
	text      []byte
	ends      []int
}

// Add adds a word that is not empty. Words are numbered from 0, and may repeat.
func (b *Builder) Add(word []byte) {
	for at := 0; at < len(word); {
		var symbol automaton.Symbol
		symbol, at = cutToken(classes(), word, at)
		b.sequences.Extend(symbol)
	}
	b.sequences.End()
	b.text = append(b.text, word...)
	b.ends = append(b.ends, len(b.text))
}

// Bytes returns about how much memory building the list takes.
func (b *Builder) Bytes() int64 {
	const wordBytes = 24
	return int64(b.sequences.Symbols()*automaton.BytesPerSymbol + len(b.text) + len(b.ends)*wordBytes)
}

// Build returns the list.
func (b *Builder) Build() *List {
	return &List{automaton: b.sequences.Build(), text: b.text, bounds: append([]int{0}, b.ends...)}
}

// List is a set of words. It never changes.
type List struct {
	automaton *automaton.Automaton
	text      []byte
	bounds    []int
}

func (l *List) word(number int) []byte { return l.text[l.bounds[number]:l.bounds[number+1]] }

// Match is the first place at which a word is in a text.
type Match struct{ Word, Start, End int }

// Finder is the memory of a search. The zero value is ready for use.
type Finder struct {
	search  automaton.Search
	matches []Match
}

// Find returns each word that is in the text once, overlapping or not. The result
// is valid until the next call.
func (f *Finder) Find(list *List, text []byte) []Match {
	f.search.Begin(list.automaton)
	for at, classes := 0, classes(); at < len(text); {
		var symbol automaton.Symbol
		symbol, at = cutToken(classes, text, at)
		f.search.Step(symbol, at)
	}
	f.matches = f.matches[:0]
	for _, found := range f.search.Found {
		// Only hashes have been compared so far.
		if word := list.word(found.Sequence); bytes.HasSuffix(text[:found.End], word) {
			f.matches = append(f.matches, Match{Word: found.Sequence, Start: found.End - len(word), End: found.End})
		}
	}
	return f.matches
}
