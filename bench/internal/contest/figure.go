package contest

import (
	"fmt"
	"slices"
)

// Figure is a column of the report that each turn records.
type Figure struct {
	Heading string
	Format  string
	Range   bool // adds the lowest and highest of the turns
	Better  Better
}

// Better says which way a figure is compared with the peers'.
type Better int

// Either way, a ratio above 1 is a lead over the better peer.
const (
	Uncompared Better = iota
	Lower
	Higher
)

func (c Contest) figureTable(turns [][]*Turn) string {
	var headings []string
	for _, figure := range c.Figures {
		headings = append(headings, figure.Heading)
	}
	table := c.table(headings, turns, func(contestant int) (cells []string) {
		for _, figure := range c.Figures {
			cells = append(cells, c.cell(figure, turns, contestant))
		}
		return cells
	})
	if !slices.ContainsFunc(c.Contestants, func(c Contestant) bool { return c.Role == Peer }) {
		return table
	}
	return table + "\nA ratio says how many times better a figure is than the better peer's.\n"
}

func (c Contest) cell(figure *Figure, turns [][]*Turn, contestant int) string {
	recorded := func(t *Turn) float64 { return t.figures[figure] }
	cell := fmt.Sprintf(figure.Format, median(turns[contestant], recorded))
	if values := sorted(turns[contestant], recorded); figure.Range && len(values) > 1 {
		cell += fmt.Sprintf(" ("+figure.Format+"–"+figure.Format+")", values[0], values[len(values)-1])
	}
	merit := func(i int) float64 {
		if figure.Better == Lower {
			return 1 / median(turns[i], recorded)
		}
		return median(turns[i], recorded)
	}
	var best float64
	for i, other := range c.Contestants {
		if other.Role == Peer {
			best = max(best, merit(i))
		}
	}
	if figure.Better == Uncompared || best == 0 {
		return cell
	}
	return fmt.Sprintf("%s, **%.2fx**", cell, merit(contestant)/best)
}
