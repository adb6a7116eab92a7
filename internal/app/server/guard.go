package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"

	"example.com/garnish/internal/config"
)

// contentPolicy lets the dashboard load only its own files, and never make
// markup of text. No other page may frame it.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

func withSafeHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Frame-Options", "DENY")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// guard keeps out those who lack the token, and other web pages.
//
// A page whose own name has been pointed at this machine looks like the same
// origin to the browser. It has no token, so where there is none to ask for, the
// name that it asks for gives it away.
type guard struct {
	token string
	next  http.Handler
}

func (g guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case g.token == "" && !config.IsLoopback(r.Host):
		refuse(w, http.StatusForbidden, "without a token, only requests for localhost or a loopback address are answered")
	case isFromAnotherPage(r):
		refuse(w, http.StatusForbidden, "requests from other web pages are not answered")
	case g.token != "" && !equalSecrets(tokenOf(r), g.token):
		if r.Header.Get("X-Requested-With") != "" { // a page that is open says so itself, where a browser would ask at every refresh
			w.Header().Set("WWW-Authenticate", "Bearer")
			refuse(w, http.StatusUnauthorized, "the token is wrong")
			return
		}
		askForToken(w)
	default:
		g.next.ServeHTTP(w, r)
	}
}

func askForToken(w http.ResponseWriter) {
	w.Header().Set("WWW-Authenticate", `Basic realm="Garnish: give the token as the password", charset="UTF-8"`)
	refuse(w, http.StatusUnauthorized, "send the token as Authorization: Bearer TOKEN, or as the password of any user")
}

// isFromAnotherPage allows only a link to the dashboard. Reads are held to the
// rule for writes, since a lookup can reach a table's source.
func isFromAnotherPage(r *http.Request) bool {
	if r.Method == http.MethodGet && r.URL.Path == "/" {
		return false
	}
	write := *r
	write.Method = http.MethodPost
	return new(http.CrossOriginProtection).Check(&write) != nil
}

func tokenOf(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if strings.EqualFold(scheme, "Bearer") {
		return token
	}
	return ""
}

// equalSecrets compares digests, so that its time does not even tell the length.
func equalSecrets(a, b string) bool {
	x := sha256.Sum256([]byte(a))
	y := sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(x[:], y[:]) == 1
}
