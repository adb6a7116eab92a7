package rules

import (
	"math"
	"testing"
)

func TestARuleMergesAnObject(t *testing.T) {
	r := newRig(t, "all")
	must(t, r.load(math.MaxInt64,
		`{"id":"a","set":{"risk":"1"}}`,
		`{"id":"b","set":{"seen":"true",".":"more"}}`,
		`{"id":"c","set..":"{x: 'c', y: x ?? 0}"}`))
	for text, want := range map[string]string{
		`{"x":0,"more":{"risk":2,"x":5}}`: `{"x":5,"more":{"risk":2,"x":5},"risk":1,"seen":true,"y":5,"rules":["a","b","c"]}`,
		`{}`:                              `{"risk":1,"seen":true,"x":"c","y":0,"rules":["a","b","c"]}`,
		`{"more":3}`:                      `{"more":3,"risk":1,"x":"c","y":0,"_rule_errors":["b"],"rules":["a","c"]}`,
		`{"more":{"x":5,"rules":1}}`:      `{"more":{"x":5,"rules":1},"risk":1,"x":"c","y":0,"_rule_errors":["b"],"rules":["a","c"]}`,
	} {
		if got := r.apply(eventOf(t, r.env.Layout, text)); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}
