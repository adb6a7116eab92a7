package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

	errVariableSyntax = errors.New("a variable is written ${NAME}, ${NAME:-default} or ${file:PATH}; for a literal ${ write $${")
)

// expand replaces the variables in text, the value at path, and notes which
// of their values are secret. What they hold is never expanded in turn.
func (o *origin) expand(text, path string) (string, error) {
	var out strings.Builder
	var failures []string
	for {
		before, rest, found := strings.Cut(text, "${")
		out.WriteString(before)
		if !found {
			break
		}
		if strings.HasSuffix(before, "$") {
			out.WriteByte('{')
			text = rest
			continue
		}
		end := closingBrace(rest)
		if end < 0 {
			return "", errVariableSyntax
		}
		value, err := o.variable(rest[:end], path)
		if err != nil {
			failures = append(failures, err.Error())
		}
		out.WriteString(value)
		text = rest[end+1:]
	}
	if len(failures) > 0 {
		return "", errors.New(strings.Join(failures, "; also, "))
	}
	return out.String(), nil
}

// closingBrace returns the index of the brace that closes an open one, or -1.
func closingBrace(text string) int {
	depth := 1
	for i := 0; i < len(text) && depth < maxDepth; i++ {
		switch text[i] {
		case '{':
			depth++
		case '}':
			depth--
			if depth == 0 {
				return i
			}
		}
	}
	return -1
}

// variable returns the value of what stands between ${ and }.
func (o *origin) variable(body, path string) (string, error) {
	if file, ok := strings.CutPrefix(body, "file:"); ok {
		return o.fileVariable(file, path)
	}
	name, fallback, hasFallback := strings.Cut(body, ":-")
	if !variableName.MatchString(name) {
		return "", errVariableSyntax
	}
	value, isSet := os.LookupEnv(name)
	switch {
	case value == "" && hasFallback:
		var err error
		value, err = o.expand(fallback, path)
		if err != nil {
			return "", err
		}
	case !isSet:
		return "", fmt.Errorf("the variable %s is not set; set it, or give a default as in ${%[1]s:-value}", name)
	}
	switch {
	case isSecretVariable(name, path):
		o.hide(path, secretForms(value))
	case strings.HasSuffix(path, ".url") || strings.Contains(path, ".http.headers."):
		if !publicName.MatchString(name) {
			o.hide(path, possibleSecret(value))
		}
	}
	return value, nil
}

func (o *origin) fileVariable(file, path string) (string, error) {
	file, err := o.expand(file, path)
	if err != nil {
		return "", err
	}
	data, err := readSmallFile(anchor(filepath.Dir(o.file), file))
	if err != nil {
		return "", fmt.Errorf("cannot read ${file:...}: %w", err)
	}
	value := strings.TrimRight(strings.TrimPrefix(string(data), "\ufeff"), "\r\n")
	o.hide(path, secretForms(value))
	return value, nil
}

func (o *origin) hide(path string, secrets []secret) {
	o.secrets = append(o.secrets, secrets...)
	if s, ok := o.spots[path]; ok && len(secrets) > 0 {
		s.hasSecret = true
		o.spots[path] = s
	}
}
