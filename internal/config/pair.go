package config

import (
	"slices"
	"strings"
)

type pairStep Pair

func (p *pairStep) identity() (parts []string) {
	for _, side := range []*Side{p.Left, p.Right} {
		if side != nil {
			parts = append(parts, side.Input, strings.Join(side.Key, ","))
		}
	}
	return parts
}

func (*pairStep) hasState(*checker) bool { return true }

func (p *pairStep) check(c *checker, at string, _ *Step) {
	if p.Within != 0 {
		c.refuse(at, p, "cannot go with within; choose one", "tumble")
	} else if p.Tumble == 0 && p.TTL == 0 && !c.hasUnread(at) {
		c.reportf(at+".ttl", "pair needs within, tumble or ttl, or it would keep every event for ever")
	}
	c.side(at+".left", p.Left)
	c.side(at+".right", p.Right)
	if p.Left == nil || p.Right == nil {
		return
	}
	if p.Left.Input == p.Right.Input {
		c.reportf(at+".right.input", "both sides are %q; to pair a source with itself, read it as two inputs", p.Left.Input)
	}
	if left, right := len(p.Left.Key), len(p.Right.Key); left != right && left > 0 {
		c.reportf(at+".right.key", "the keys must have as many fields as each other; left has %d and right %d", left, right)
	}
}

func (c *checker) side(at string, side *Side) {
	if side == nil || c.isFaulty("inputs") {
		return
	}
	names := InputNames(c.p)
	i := slices.Index(names, side.Input)
	if i < 0 {
		c.reportf(at+".input", "there is no input %q%s", side.Input, Suggest(side.Input, names))
	} else if !c.retimed && c.lacksClock(c.p.Inputs[i]) {
		c.reportUntimed(at+".time", "pair", side.Input)
	}
}

// InputNames returns the names of p's inputs.
func InputNames(p *Pipeline) (names []string) {
	for _, in := range p.Inputs {
		names = append(names, in.Name)
	}
	return names
}
