package expr

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/builtin"

	"example.com/garnish/internal/data/event"
)

var textFunctions = map[string]function{
	"upper":       textFunction(strings.ToUpper),
	"lower":       textFunction(strings.ToLower),
	"indexOf":     position(bytes.Index),
	"lastIndexOf": position(bytes.LastIndex),
	"string":      {params: "a", call: toString},
	"sha256":      {params: "t", call: hash},
	"toJSON":      {params: "a", call: func(r *run, args []value) value { return r.newText(string(r.json(args[0]))) }},
	"fromJSON":    {params: "t", call: parseJSON},
	"type":        {params: "a", keepsNull: true, call: typeName},

	"trim":       library("trim", "tt", 1),
	"trimPrefix": library("trimPrefix", "tt", 1),
	"trimSuffix": library("trimSuffix", "tt", 1),
	"hasPrefix":  library("hasPrefix", "tt", 0),
	"hasSuffix":  library("hasSuffix", "tt", 0),
	"split":      library("split", "tti", 1),
	"splitAfter": library("splitAfter", "tti", 1),
	"replace":    library("replace", "ttti", 1),
	"repeat":     library("repeat", "ti", 0),
	"toBase64":   library("toBase64", "t", 0),
	"fromBase64": library("fromBase64", "t", 0),
}

func textFunction(f func(string) string) function {
	return function{params: "t", call: func(r *run, args []value) value { return r.newText(f(r.string(args[0]))) }}
}

// position counts characters, as len and slices do.
func position(index func(text, part []byte) int) function {
	return function{params: "tt", call: func(r *run, args []value) value {
		text := r.text(args[0])
		at := index(text, r.text(args[1]))
		if at > 0 {
			at = utf8.RuneCount(text[:at])
		}
		return integer(int64(at))
	}}
}

func toString(r *run, args []value) value {
	if args[0].kind == kindText {
		return args[0]
	}
	text := event.Text(r.json(args[0]))
	return r.keep(event.AppendString(r.arena.Tail(), text))
}

func hash(r *run, args []value) value {
	sum := sha256.Sum256(r.text(args[0]))
	return r.keep(append(hex.AppendEncode(append(r.arena.Tail(), '"'), sum[:]), '"'))
}

// parseJSON compacts, since a line break would split a line of JSON Lines.
func parseJSON(r *run, args []value) value {
	text := r.text(args[0])
	if err := event.Validate(text); err != nil {
		return r.fail(err)
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, text); err != nil {
		return r.fail(err)
	}
	return r.keep(append(r.arena.Tail(), compact.Bytes()...))
}

var typeNames = [...]string{"nil", "bool", "int", "float", "float", "float", "duration", "time", "string", "array", "map"}

func typeName(r *run, args []value) value {
	if args[0].isInteger() {
		return r.newText("int")
	}
	return r.newText(typeNames[args[0].kind])
}

// library borrows a function of expr-lang/expr that takes texts and whole numbers.
func library(name, params string, optional int) function {
	borrowed := builtin.Builtins[builtin.Index[name]]
	return function{params: params, optional: optional, call: func(r *run, args []value) value {
		boxed := make([]any, len(args))
		for i, arg := range args {
			if params[i] == 'i' {
				boxed[i] = r.int(arg)
			} else {
				boxed[i] = r.string(arg)
			}
		}
		if r.err != nil {
			return null
		}
		var result any
		var err error
		if borrowed.Safe != nil {
			result, _, err = borrowed.Safe(uint(mostBytes-r.bytes), boxed...)
		} else {
			result, err = borrowed.Func(boxed...)
		}
		if err != nil {
			return r.fail(err)
		}
		return r.unbox(result)
	}}
}

func (r *run) unbox(result any) value {
	switch result := result.(type) {
	case bool:
		return boolean(result)
	case int:
		return integer(int64(result))
	case string:
		return r.newText(result)
	case []string:
		if !r.claim(len(result) * itemBytes) {
			return null
		}
		elements := make([]value, len(result))
		for i, text := range result {
			elements[i] = r.newText(text)
		}
		return r.newArray(elements)
	}
	return r.failf("unexpected result of type %T", result)
}
