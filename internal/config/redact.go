package config

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/netip"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const mask = "***"

// A short secret also occurs in messages by chance, so the shorter it is, the
// more its surroundings must show that it is the secret.
const (
	minBytesAnywhere = 8
	minBytesAsWord   = 4 // below this, only between quotes or within a URL
)

var (
	secretName  = regexp.MustCompile(`(?i)pass(w|phrase|$|[_-])|.pwd|secret|token|credential|auth($|[_-]|oriz)|cookie|signature|(^|[_-])(sig|salt|dsn)$|(^|[_-]|api|access|private)key$`)
	publicName  = regexp.MustCompile(`(?i)(host|hostname|port|(^|_)(file|path|dir))$`)
	mediaType   = regexp.MustCompile(`^(application|text)/[\w.+-]+$`)
	urlPassword = regexp.MustCompile(`(://[^\s:/@"]*:)[^\s/"]+@`)
	urlSecret   = regexp.MustCompile(`(?i)([?&][\w.-]*(?:password|passwd|pwd|token|key|secret|signature)=)[^\s&"'{]+`)
	parameter   = regexp.MustCompile(`[?&]([^=&?]+)=([^&]+)`)
)

// A secret is text that must reach no message, and what to show instead.
type secret struct{ text, shown string }

// Redactor returns a function that removes the secrets of p from a message:
// logins, passwords and tokens in URLs, header values, the contents of ${file:...},
// and the values of variables that have a secret's name or are part of a URL
// or a header. The function is safe for concurrent use.
func Redactor(p *Pipeline) func(string) string {
	secrets := kafkaSecrets(p.Kafka)
	if ofPipeline(p).origin != nil {
		secrets = append(secrets, ofPipeline(p).origin.secrets...)
	}
	for _, out := range p.Outputs {
		secrets = append(secrets, withSecrets("", map[string]any(out.With))...)
		if out.SQL != nil {
			secrets = append(secrets, urlSecrets(out.SQL.URL)...)
		}
		if out.Redis != nil {
			secrets = append(secrets, urlSecrets(out.Redis.URL)...)
		}
		if out.HTTP != nil {
			secrets = append(secrets, requestSecrets(out.HTTP.URL, out.HTTP.Headers)...)
		}
	}
	for _, step := range p.Steps {
		if step.Call != nil {
			secrets = append(secrets, requestSecrets(step.Call.URL, step.Call.Headers)...)
		}
	}
	for _, s := range Sources(p) {
		secrets = append(secrets, withSecrets("", map[string]any(s.With))...)
		if s.SQL != nil {
			secrets = append(secrets, urlSecrets(s.SQL.URL)...)
		}
		if s.Redis != nil {
			secrets = append(secrets, urlSecrets(s.Redis.URL)...)
		}
		if s.HTTP != nil {
			secrets = append(secrets, requestSecrets(s.HTTP.URL, s.HTTP.Headers)...)
		}
	}
	// The longest go first, so that no part of one is left around a shorter one.
	slices.SortFunc(secrets, func(a, b secret) int {
		return cmp.Or(len(b.text)-len(a.text), cmp.Compare(a.text, b.text), cmp.Compare(a.shown, b.shown))
	})
	secrets = slices.Compact(secrets)
	return func(message string) string {
		for _, s := range secrets {
			message = s.removeFrom(message)
		}
		message = urlPassword.ReplaceAllString(message, "${1}"+mask+"@")
		return urlSecret.ReplaceAllString(message, "${1}"+mask)
	}
}

func (s secret) removeFrom(message string) string {
	switch {
	case len(s.text) >= minBytesAnywhere:
		return strings.ReplaceAll(message, s.text, s.shown)
	case len(s.text) < minBytesAsWord:
		for _, around := range [][2]string{{`"`, `"`}, {"'", "'"}, {":", "@"}} {
			message = strings.ReplaceAll(message, around[0]+s.text+around[1], around[0]+s.shown+around[1])
		}
		return message
	}
	var out strings.Builder
	for {
		before, after, found := strings.Cut(message, s.text)
		out.WriteString(before)
		if !found {
			return out.String()
		}
		left, _ := utf8.DecodeLastRuneInString(out.String())
		right, _ := utf8.DecodeRuneInString(after)
		if isWordRune(left) || isWordRune(right) {
			out.WriteString(s.text)
		} else {
			out.WriteString(s.shown)
		}
		message = after
	}
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// isSecretVariable judges by name. JOIN_KEY, used as a key, is a field's name.
func isSecretVariable(name, path string) bool {
	setting, _, _ := strings.Cut(leaf(path), "[")
	if (setting == "key" || setting == "column") && strings.HasSuffix(strings.ToLower(name), "key") && !strings.Contains(path, ".set.") {
		return false
	}
	return secretName.MatchString(name) && !publicName.MatchString(name)
}

// secretForms returns text in each way that a message may spell it.
func secretForms(text string) []secret {
	quoted := strconv.Quote(text)
	forms := []string{
		text, strings.TrimSpace(text), quoted[1 : len(quoted)-1],
		url.QueryEscape(text), url.PathEscape(text), url.User(text).String(),
	}
	if plain, err := url.PathUnescape(text); err == nil {
		forms = append(forms, plain, url.QueryEscape(plain), url.User(plain).String())
	}
	if plain, err := url.QueryUnescape(text); err == nil {
		forms = append(forms, plain)
	}
	var secrets []secret
	for _, form := range forms {
		if strings.TrimSpace(form) != "" {
			secrets = append(secrets, secret{form, mask})
		}
	}
	return secrets
}

// possibleSecret is secretForms for a value that only its use makes suspect.
// What is plainly ordinary stays, and so does the host of a URL, which a
// message about an outage needs.
func possibleSecret(text string) []secret {
	_, notAddress := netip.ParseAddr(text)
	_, notEndpoint := netip.ParseAddrPort(text)
	if len(text) < minBytesAnywhere || notAddress == nil || notEndpoint == nil || mediaType.MatchString(text) ||
		strings.HasPrefix(text, "localhost") || strings.HasPrefix(text, sqliteScheme) || formatOf(&Source{File: text}) != "" && !strings.Contains(text, "://") {
		return nil
	}
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.User == nil && strings.Contains(text, "@") {
		return secretForms(text)
	}
	site := u.Scheme + "://" + u.Host
	if strings.TrimSuffix(text, "/") == site {
		return nil
	}
	return []secret{{text, site + "/" + mask}}
}

// urlSecrets reads raw by hand, because a URL that does not parse is the one
// most likely to be quoted.
func urlSecrets(raw string) []secret {
	var secrets []secret
	scheme, rest, hasScheme := strings.Cut(raw, "://")
	if !hasScheme {
		rest = raw
	}
	if _, err := url.Parse(raw); err == nil && hasScheme && strings.HasPrefix(scheme, "http") {
		rest, _, _ = strings.Cut(rest, "/") // An @ in the path ends no password.
	}
	if end := strings.LastIndex(rest, "@"); end >= 0 && !strings.HasPrefix(raw, sqliteScheme) {
		if user, password, ok := strings.Cut(rest[:end], ":"); ok {
			secrets = secretForms(password)
			if plain, err := url.PathUnescape(user + ":" + password); err == nil {
				secrets = append(secrets, secret{base64.StdEncoding.EncodeToString([]byte(plain)), mask})
			}
		} else if strings.HasPrefix(scheme, "http") { // A user without a password is a token.
			secrets = possibleSecret(user)
		}
	}
	for _, m := range parameter.FindAllStringSubmatch(raw, -1) {
		if secretName.MatchString("_"+m[1]) && !placeholder.MatchString(m[2]) {
			secrets = append(secrets, secretForms(m[2])...)
		}
	}
	return secrets
}

// withSecrets finds those in a connector's setting, by its name and within URLs.
func withSecrets(name string, value any) (secrets []secret) {
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.Map:
		for key, inner := range v.Seq2() {
			secrets = append(secrets, withSecrets(key.String(), inner.Interface())...)
		}
	case reflect.Slice:
		for _, inner := range v.Seq2() {
			secrets = append(secrets, withSecrets(name, inner.Interface())...)
		}
	case reflect.String:
		if isSecretSetting(name) {
			return secretForms(v.String())
		}
		if strings.Contains(v.String(), "://") {
			return urlSecrets(v.String())
		}
	}
	return secrets
}

// isSecretSetting judges a connector's setting by its name. As in a pipeline's own
// settings, a plain "key" is taken to name a field.
func isSecretSetting(name string) bool {
	return name != "key" && secretName.MatchString(name) && !publicName.MatchString(name)
}

func requestSecrets(address string, headers map[string]string) []secret {
	secrets := urlSecrets(address)
	for name, value := range headers {
		secrets = append(secrets, headerSecrets(name, value)...)
	}
	return secrets
}

func headerSecrets(name, value string) []secret {
	if !secretName.MatchString(name) {
		return possibleSecret(value)
	}
	_, credentials, _ := strings.Cut(value, " ") // what follows a scheme such as Bearer
	return append(secretForms(value), secretForms(credentials)...)
}

// withoutSecrets returns a connector's setting as text, lists and maps that hold no credentials.
func withoutSecrets(value any) any {
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.Map:
		public := map[string]any{}
		for key, inner := range v.Seq2() {
			if !isSecretSetting(key.String()) {
				public[key.String()] = withoutSecrets(inner.Interface())
			}
		}
		return public
	case reflect.Slice:
		var public []any
		for _, inner := range v.Seq2() {
			public = append(public, withoutSecrets(inner.Interface()))
		}
		return public
	}
	text := urlPassword.ReplaceAllString(fmt.Sprint(value), "${1}@")
	return urlSecret.ReplaceAllString(text, "${1}")
}
