package launch_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/garnish/garnishtest"
)

// Wide events and long arrays take other ways than small ones, to stay linear.

func joined(format string, from, to int) string {
	var parts []string
	for i := from; i < to; i++ {
		parts = append(parts, fmt.Sprintf(format, i))
	}
	return strings.Join(parts, ",")
}

func TestMergingIntoAWideEventKeepsItsValues(t *testing.T) {
	p := garnishtest.Parse(t, "inputs: {in: {}}\ntables: {t: {key: c0}}\nsteps: [join: {table: t, key: c0, into: .}]\noutputs: {out: {}}", garnishtest.Options{})
	own := joined(`"c%d":0`, 0, 100)
	p.Put("t", `{"c0":0,`+joined(`"c%d":1`, 98, 102)+"}")
	p.Send("in", "{"+own+"}")
	if got := p.Output("out"); !slices.Equal(got, []string{"{" + own + `,"c100":1,"c101":1}`}) {
		t.Errorf("got %s", got)
	}
}

func TestExplodingALongArrayKeepsTheOtherFields(t *testing.T) {
	p := garnishtest.Parse(t, "inputs: {in: {}}\nsteps: [set: {n: 1}, explode: o.a]\noutputs: {out: {}}", garnishtest.Options{})
	p.Send("in", `{"o":{"a":[`+joined("%d", 0, 300)+`],"b":2},"z":3}`)
	if got := strings.Join(p.Output("out"), ","); got != joined(`{"o":{"a":%d,"b":2},"z":3,"n":1}`, 0, 300) {
		t.Errorf("got %.200s", got)
	}
}
