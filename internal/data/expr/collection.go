package expr

import (
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/garnish/internal/data/compare"
)

var collectionFunctions = map[string]function{
	"len":     {params: "a", call: length},
	"first":   {params: "l", call: func(r *run, args []value) value { return r.member(args[0], integer(0)) }},
	"last":    {params: "l", call: func(r *run, args []value) value { return r.member(args[0], integer(-1)) }},
	"get":     {params: "aa", call: func(r *run, args []value) value { return r.member(args[0], args[1]) }},
	"take":    {params: "li", call: take},
	"reverse": {params: "l", call: reverse},
	"uniq":    {params: "l", call: uniq},
	"concat":  {params: "l", variadic: true, call: concat},
	"flatten": {params: "l", call: func(r *run, args []value) value { return r.newArray(r.flatten(nil, args)) }},
	"join":    {params: "lt", optional: 1, call: join},
	"sort":    {params: "lt", optional: 1, call: sortArray},

	"min":    aggregate(func(r *run, values []value) value { return r.extreme(values, -1) }),
	"max":    aggregate(func(r *run, values []value) value { return r.extreme(values, 1) }),
	"mean":   aggregate(mean),
	"median": aggregate(median),

	"keys":      eachMember(func(_ *run, pair []value) value { return pair[0] }),
	"values":    eachMember(func(_ *run, pair []value) value { return pair[1] }),
	"toPairs":   eachMember((*run).newArray),
	"fromPairs": {params: "l", call: fromPairs},
	"merge":     {params: "o", variadic: true, call: merge},
}

func isNull(v value) bool { return v.kind == kindNull }

// isMissing reports whether v is null or a gap.
func isMissing(v value) bool { return v.kind == kindNull || compare.IsGap(v.raw) }

func length(r *run, args []value) value {
	if args[0].kind > kindText {
		return integer(int64(countItems(args[0])))
	}
	return integer(int64(utf8.RuneCount(r.text(args[0]))))
}

func take(r *run, args []value) value {
	return r.newArray(between(r.elements(args[0]), 0, max(r.int(args[1]), 0)))
}

func reverse(r *run, args []value) value {
	elements := r.elements(args[0])
	slices.Reverse(elements)
	return r.newArray(elements)
}

func uniq(r *run, args []value) value {
	var kept []value
	for _, element := range r.elements(args[0]) {
		if !r.spend(len(kept) * (nodeWork + len(element.raw))) {
			return null
		}
		if !slices.ContainsFunc(kept, func(other value) bool { return r.equal(element, other) }) {
			kept = append(kept, element)
		}
	}
	return r.newArray(kept)
}

func concat(r *run, args []value) value {
	var all []value
	for _, array := range args {
		all = append(all, r.elements(array)...)
	}
	return r.newArray(all)
}

func (r *run) flatten(flat, values []value) []value {
	for _, v := range values {
		if v.kind != kindArray {
			flat = append(flat, v)
		} else if r.spend(len(v.raw)) {
			flat = r.flatten(flat, r.elements(v))
		}
	}
	return flat
}

func join(r *run, args []value) value {
	var texts []string
	for _, element := range slices.DeleteFunc(r.elements(args[0]), isNull) {
		texts = append(texts, r.string(element))
	}
	separator := ""
	if len(args) > 1 {
		separator = r.string(args[1])
	}
	if !r.claim(len(texts) * len(separator)) {
		return null
	}
	return r.newText(strings.Join(texts, separator))
}

func sortArray(r *run, args []value) value {
	elements := r.elements(args[0])
	return r.sorted(elements, elements, args[1:])
}

// sorted orders elements stably by their keys, with null and gaps last in either direction.
func (r *run) sorted(elements, keys, direction []value) value {
	sign := 1
	if len(direction) > 0 {
		switch word := r.string(direction[0]); word {
		case "asc":
		case "desc":
			sign = -1
		default:
			return r.failf("the order must be asc or desc, not %.40q", word)
		}
	}
	order := make([]int, len(keys))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int {
		if a, b := keys[i], keys[j]; r.err != nil || isMissing(a) || isMissing(b) {
			return int(boolean(isMissing(a)).bits - boolean(isMissing(b)).bits)
		}
		return sign * r.sortOrder(keys[i], keys[j])
	})
	result := make([]value, len(order))
	for place, i := range order {
		result[place] = elements[i]
	}
	return r.newArray(result)
}

// aggregate takes values or arrays of them, and hands f at least one. What is
// missing is skipped in an array, and otherwise makes the result null.
func aggregate(f func(r *run, values []value) value) function {
	return function{params: "a", variadic: true, call: func(r *run, args []value) value {
		if slices.ContainsFunc(args, func(v value) bool { return v.kind == kindArray }) {
			args = slices.DeleteFunc(r.flatten(nil, args), isMissing)
		}
		if len(args) == 0 || slices.ContainsFunc(args, isMissing) {
			return null
		}
		return f(r, args)
	}}
}

func (r *run) sum(values []value) value {
	total := integer(0)
	for i, v := range slices.DeleteFunc(values, isMissing) {
		if i == 0 && v.isNumber() {
			total = v
		} else {
			total = r.add(total, v)
		}
	}
	return total
}

func mean(r *run, values []value) value {
	return r.divide(r.sum(values), integer(int64(len(values))))
}

func median(r *run, values []value) value {
	for i, v := range values {
		values[i], _, _ = r.numbers("+", v, integer(0))
	}
	slices.SortStableFunc(values, r.sortOrder)
	return mean(r, values[(len(values)-1)/2:len(values)/2+1])
}

func (r *run) numbersBetween(a, b value) value {
	a, b, ok := r.numbers("..", a, b)
	if !ok {
		return null
	}
	from := r.int(a)
	to := r.int(b)
	var numbers []value
	for n := from; n >= from && n <= to && r.claim(itemBytes); n++ {
		numbers = append(numbers, integer(int64(n)))
	}
	return r.newArray(numbers)
}

func eachMember(f func(r *run, pair []value) value) function {
	return function{params: "o", call: func(r *run, args []value) value {
		var elements []value
		for pair := range slices.Chunk(r.members(args[0]), 2) {
			elements = append(elements, f(r, pair))
		}
		return r.newArray(elements)
	}}
}

func fromPairs(r *run, args []value) value {
	var members []value
	for _, element := range r.elements(args[0]) {
		pair := r.elements(element)
		if len(pair) != 2 {
			return r.failf("each element must be an array of a name and a value")
		}
		members = append(members, pair...)
	}
	return r.newObject(members)
}

func merge(r *run, args []value) value {
	var members []value
	for _, object := range args {
		members = append(members, r.members(object)...)
	}
	return r.newObject(members)
}
