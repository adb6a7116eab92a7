package sql

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// dialect is a way to write strings, names, comments and placeholders.
type dialect uint8

const (
	postgresDialect dialect = iota
	mysqlDialect
	sqliteDialect
)

// statement is a query in the form that its database takes.
type statement struct {
	text  string
	parts []int // for each placeholder in text, the part of the key that it takes
}

// parseStatement turns :key and :COLUMN into the dialect's placeholders, and
// drops a closing semicolon.
func parseStatement(query string, d dialect, keyColumns []string) (statement, error) {
	var (
		text         strings.Builder
		parts        []int
		begun, ended bool
	)
	for rest := query; rest != ""; {
		size, blank := d.token(rest)
		token := rest[:size]
		switch {
		case token == ";":
			ended = begun
			token = ""
		case blank:
		case ended:
			return statement{}, errors.New("sql.query must be one statement")
		case token == ":" && !endsInWord(query[:len(query)-len(rest)]):
			if part, length := keyPart(rest[1:], keyColumns); length > 0 {
				parts = append(parts, part)
				size = 1 + length
				token = d.placeholder(len(parts))
			}
			fallthrough
		default:
			begun = true
		}
		if !ended {
			text.WriteString(token)
		}
		rest = rest[size:]
	}
	if !begun {
		return statement{}, errors.New("sql.query is empty")
	}
	return statement{text.String(), parts}, nil
}

// arguments returns a value for each placeholder.
func (s statement) arguments(key, keyColumns []string) ([]string, error) {
	for part := range key {
		if !slices.Contains(s.parts, part) {
			name := "key"
			if len(keyColumns) > 1 {
				name = keyColumns[part]
			}
			return nil, fmt.Errorf("a query that is asked on demand needs :%s, outside any quotes, where the key goes", name)
		}
	}
	args := make([]string, len(s.parts))
	for i, part := range s.parts {
		args[i] = key[part]
	}
	return args, nil
}

// keyPart finds the longest name of a part of the key at the start of text.
func keyPart(text string, keyColumns []string) (part, length int) {
	try := func(i int, name string) {
		rest, ok := strings.CutPrefix(text, name)
		isWholeWord := ok && (rest == "" || !isWordByte(rest[0]))
		if isWholeWord && len(name) > length {
			part = i
			length = len(name)
		}
	}
	for i, name := range keyColumns {
		try(i, name)
	}
	if len(keyColumns) <= 1 {
		try(0, "key")
	}
	return part, length
}

// token measures the token that starts text. Spaces and comments are blank.
// What is left open runs to the end, for the database to complain of.
func (d dialect) token(text string) (size int, blank bool) {
	c := text[0]
	switch {
	case c <= ' ':
		return 1, true
	case strings.HasPrefix(text, "--") && (d != mysqlDialect || len(text) == 2 || text[2] <= ' '), c == '#' && d == mysqlDialect:
		return through(text, 1, "\n"), true
	case strings.HasPrefix(text, "/*"):
		return d.blockComment(text), true
	case strings.HasPrefix(text, "::"):
		return 2, false
	case c == '\'' || c == '"':
		return quoted(text, d == mysqlDialect), false
	case c == '`' && d != postgresDialect:
		return quoted(text, false), false
	case c == '[' && d == sqliteDialect:
		return through(text, 1, "]"), false
	case d == postgresDialect && (strings.HasPrefix(text, "E'") || strings.HasPrefix(text, "e'")):
		return 1 + quoted(text[1:], true), false
	case d == postgresDialect && c == '$':
		if tag := through(text, 1, "$"); wordSize(text) >= tag {
			return through(text, tag, text[:tag]), false
		}
	}
	return max(wordSize(text), 1), false
}

func (d dialect) blockComment(text string) int {
	if d != postgresDialect {
		return through(text, 2, "*/")
	}
	for i, depth := 2, 1; i+1 < len(text); i++ {
		switch text[i : i+2] {
		case "/*":
			depth, i = depth+1, i+1
		case "*/":
			depth, i = depth-1, i+1
			if depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

// quoted measures the string or name whose opening quote is text[0].
func quoted(text string, backslashes bool) int {
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == '\\' && backslashes, text[i] == text[0] && i+1 < len(text) && text[i+1] == text[0]:
			i++
		case text[i] == text[0]:
			return i + 1
		}
	}
	return len(text)
}

// through returns the index after the first closer at or after from.
func through(text string, from int, closer string) int {
	if at := strings.Index(text[from:], closer); at >= 0 {
		return from + at + len(closer)
	}
	return len(text)
}

func wordSize(text string) (size int) {
	for size < len(text) && isWordByte(text[size]) {
		size++
	}
	return size
}

// endsInWord tells the colon of an array slice, as in a[1:id], from a placeholder's.
func endsInWord(text string) bool { return text != "" && isWordByte(text[len(text)-1]) }

func isWordByte(c byte) bool {
	return c == '_' || c == '$' || c >= utf8.RuneSelf || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}
