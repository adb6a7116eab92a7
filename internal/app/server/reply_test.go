package server

import (
	"encoding/json"
	"strings"
	"testing"
)

func FuzzRedactValues(f *testing.F) {
	for _, seed := range []string{`{"a":"sec\u0072et","b":["\\","\"secret",1]}`, `"secret"`, `{"secret":{"":":"}}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		text, err := json.Marshal(json.RawMessage(data))
		if err != nil {
			return
		}
		hide := func(value string) string { return strings.ReplaceAll(value, "secret", `"`) }
		clean := redactValues(text, hide)
		if !json.Valid(clean) {
			t.Fatalf("%s became %s", text, clean)
		}
		redactValues(clean, func(value string) string {
			if hide(value) != value {
				t.Errorf("%s became %s", text, clean)
			}
			return value
		})
	})
}
