package shape_test

import (
	"strings"
	"testing"

	"example.com/garnish/internal/format/shape"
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

func TestOnlyClosedShapesRuleNamesOut(t *testing.T) {
	closed, open := shape.Of([]string{"id", "name"}), observed(`{"id":1}`)
	open.Put("always", closed, true)
	open.Put("sometimes", closed, false)
	for path, refused := range map[string]bool{"other": false, "always.id": false, "always.other": true, "sometimes.other": false} {
		if lack := open.Lacks(shape.PathOf(path)); (lack != nil && lack.Wrong()) != refused {
			t.Errorf("%s: got %+v", path, lack)
		}
	}
	const want = `no column "namme" in users (did you mean "name"?); the columns are: id, name`
	if got := closed.Lacks(shape.Path{"namme"}).In("users"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestASlipIsNearAndASiblingIsNot(t *testing.T) {
	sample := observed(`{"amount":1,"customer_id":1,"line1":1,"min_price":1,"zip":1,"sku":1,"account":1,"user":{"email":1},"items":[{"price":1}]}`)
	for typed, near := range map[string]string{
		"amout": "amount", "Amount": "amount", "customerId": "customer_id", "custmr_id": "customer_id", "suk": "sku",
		"email": "user.email", "user.emial": "user.email", "users.email": "user.email", "user_email": "user.email", "items.0.prce": "items.0.price",
		"refund_amount": "", "customer": "", "line2": "", "max_price": "", "tip": "", "discount": "", "refund.amount": "", "user.phone": "", "zip.x": "",
	} {
		if got := sample.Lacks(shape.PathOf(typed)).Near; got != near {
			t.Errorf("%s: got %q, want %q", typed, got, near)
		}
	}
}
