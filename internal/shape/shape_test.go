package shape_test

import (
	"strings"
	"testing"

	"example.com/garnish/internal/shape"
)

func observed(values ...string) *shape.Shape {
	s := new(shape.Shape)
	for _, value := range values {
		s.Observe([]byte(value))
	}
	return s
}

func TestColumns(t *testing.T) {
	for _, c := range []struct {
		name  string
		shape *shape.Shape
		edit  func(*shape.Shape)
		want  string
	}{
		{"in order of first sight", observed(`{"b":1}`, `{"a":{"x":1},"b":2}`, `{"a":{"y":[{"z":1}]}}`), nil, "b a.x a.y"},
		{"null says nothing", observed(`{"a":null}`, `{"a":{"x":1}}`), nil, "a.x"},
		{"mixed kinds share a cell", observed(`{"a":1}`, `{"a":{"x":1}}`), nil, "a"},
		{"a certain edit replaces", observed(`{"a":{"x":1}}`), func(s *shape.Shape) { s.Put("a", shape.Of([]string{"y"}), true) }, "a.y"},
		{"a possible edit widens", observed(`{"a":{"x":1}}`), func(s *shape.Shape) { s.Put("a", shape.Of([]string{"y"}), false) }, "a.x a.y"},
		{"remove", observed(`{"a":{"x":1,"y":2},"b.c":3}`), func(s *shape.Shape) { s.Remove("a.x"); s.Remove("b.c") }, "a.y"},
		{"a clone shares nothing", observed(`{"a":{"x":1}}`), func(s *shape.Shape) { s.Clone().At("a.y") }, "a.x"},
	} {
		if c.edit != nil {
			c.edit(c.shape)
		}
		if got := strings.Join(c.shape.Columns(), " "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestOnlyClosedShapesRequireColumns(t *testing.T) {
	closed, open := shape.Of([]string{"id", "name"}), observed(`{"id":1}`)
	open.Put("always", closed, true)
	open.Put("sometimes", closed, false)
	for path, refused := range map[string]bool{"other": false, "always.id": false, "always.other": true, "sometimes.other": false} {
		if err := open.Require(path, "events"); (err != nil) != refused {
			t.Errorf("%s: got %v", path, err)
		}
	}
	const want = `no column "namme" in users (did you mean "name"?); the columns are: id, name`
	if err := closed.Require("namme", "users"); err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
