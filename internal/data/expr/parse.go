package expr

import (
	"errors"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/parser/lexer"
)

const mostSourceBytes = 256 << 10

func parse(text string) (ast.Node, error) {
	switch {
	case strings.TrimSpace(text) == "":
		return nil, errorAt(0, "the expression is empty")
	case len(text) > mostSourceBytes:
		return nil, errorAt(0, "the expression is longer than %d KiB; put long lists in a table", mostSourceBytes>>10)
	}
	if err := refuseLookalikes(text); err != nil {
		return nil, err
	}
	tokens, _ := lexer.Lex(file.NewSource(text)) // the parser reports the same error
	if err := refuseLeadingZeros(tokens); err != nil {
		return nil, err
	}
	tree, err := parser.Parse(disguiseLongIntegers(text, tokens))
	if err == nil {
		return tree.Node, nil
	}
	located, ok := errors.AsType[*file.Error](err)
	if !ok {
		return nil, errorAt(0, "%v", err)
	}
	message := located.Message
	switch message {
	case "unexpected token EOF":
		message = "the expression ends too soon"
	case `unexpected token Operator("=")`:
		message = "unexpected =; compare with =="
	}
	return nil, errorAt(located.From, "%s", message)
}

// disguiseLongIntegers turns integers beyond 64 bits, which the parser refuses,
// into fractions of the same length. The compiler reads their digits from the
// original text.
func disguiseLongIntegers(text string, tokens []lexer.Token) string {
	source := []rune(text)
	for i, token := range tokens {
		if token.Kind != lexer.Number || token.Value[0] == '0' || isMapKey(tokens, i) {
			continue
		}
		digits := strings.ReplaceAll(token.Value, "_", "")
		if _, err := strconv.ParseInt(digits, 10, 64); errors.Is(err, strconv.ErrRange) && !strings.ContainsAny(digits, ".eE") {
			copy(source[token.From+1:token.To], []rune(".0"))
		}
	}
	return string(source)
}

// isMapKey relies on the token that ends every list of tokens.
func isMapKey(tokens []lexer.Token, i int) bool {
	return i > 0 && tokens[i+1].Is(lexer.Operator, ":") &&
		(tokens[i-1].Is(lexer.Bracket, "{") || tokens[i-1].Is(lexer.Operator, ","))
}
