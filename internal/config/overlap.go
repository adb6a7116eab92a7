package config

import (
	"path"
	"slices"
	"strings"
)

// globToken is a character of a glob: "*", "?", a class in brackets, or a literal one.
type globToken struct {
	text      string
	isLiteral bool
}

func (t globToken) isStar() bool { return !t.isLiteral && t.text == "*" }

// meets reports whether both might match one character.
func (t globToken) meets(other globToken) bool {
	switch {
	case t.isLiteral && other.isLiteral:
		return t.text == other.text
	case t.isLiteral:
		matched, _ := path.Match(other.text, t.text) // a wrong glob reads nothing
		return matched
	case other.isLiteral:
		return other.meets(t)
	}
	return true
}

func globTokens(glob string) (tokens []globToken) {
	characters := strings.Split(glob, "")
	for len(characters) > 0 {
		size := 1
		token := globToken{text: characters[0], isLiteral: characters[0] != "*" && characters[0] != "?"}
		if end := slices.Index(characters, "]"); token.text == "[" && end > 1 {
			size = end + 1
			token = globToken{text: strings.Join(characters[:size], "")}
		}
		tokens = append(tokens, token)
		characters = characters[size:]
	}
	return tokens
}

// globsOverlap reports whether some path might match two globs, which have forward slashes.
func globsOverlap(a, b string) bool {
	return slices.EqualFunc(strings.Split(a, "/"), strings.Split(b, "/"), func(a, b string) bool {
		return tokensOverlap(globTokens(a), globTokens(b))
	})
}

func tokensOverlap(a, b []globToken) bool {
	// reached[i][j] says that some text matches the first i tokens of a and the first j of b.
	reached := make([][]bool, len(a)+2)
	for i := range reached {
		reached[i] = make([]bool, len(b)+2)
	}
	reached[0][0] = true
	for i := range len(a) + 1 {
		for j := range len(b) + 1 {
			switch {
			case !reached[i][j]:
			case i < len(a) && a[i].isStar(), j < len(b) && b[j].isStar(): // it ends, or takes in the other's token
				reached[i+1][j] = true
				reached[i][j+1] = true
			case i < len(a) && j < len(b) && a[i].meets(b[j]):
				reached[i+1][j+1] = true
			}
		}
	}
	return reached[len(a)][len(b)]
}
