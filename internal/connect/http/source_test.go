package http

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/garnish/connector"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/source"
)

func listen(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func serve(t *testing.T, path, rows string, handler http.HandlerFunc, key ...string) *Source {
	t.Helper()
	address := strings.Replace(listen(t, handler), "//", "//u:secret@", 1) + path
	s, err := New("table t", config.Source{HTTP: &config.HTTP{URL: address, Rows: rows, Headers: map[string]string{"X-Key": "secret\n"}}}, key, true)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

// reply answers with a body, and headers as names and values.
func reply(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func readAll(t *testing.T, s *Source, from source.Position) (rows string, after []source.Position, err error) {
	r, err := s.Open(t.Context(), from)
	if err != nil {
		return "", nil, err
	}
	defer r.Close()
	for c := (source.Chunk{Size: 16}); ; {
		if err := r.Read(t.Context(), &c); err == io.EOF { //nolint:errorlint // the end is bare
			return rows, after, nil
		} else if err != nil {
			return rows, after, err
		}
		for i, record := range c.Records {
			if record.Err != nil {
				return rows, after, record.Err
			}
			rows, after = rows+string(record.JSON), append(after, c.After(i))
		}
	}
}

func TestFormats(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	fmt.Fprint(w, "a\n1\n2\n")
	w.Close()
	for _, c := range []struct{ path, rows, media, body string }{
		{"/", "", "application/vnd.api+json", `[{"a":1},{"a":2}]`},
		{"/", "", "text/html", ` [{"a":1},{"a":2}]`},
		{"/x.jsonl", "", "application/json", "{\"a\":1}\n{\"a\":2}\n"},
		{"/", "", "text/tab-separated-values", "a\n1\n2\n"},
		{"/x.json", "", "text/csv; charset=utf-8", "a\n1\n2\n"},
		{"/x.csv.gz?v=1", "", "application/gzip", packed.String()},
		{"/", "d.0.r.s", "", byteOrderMark + `{"r":1,"d":[{"r.s" : [{"a":1}, {"a":2}] ,"z":{}}],"dd":0}`},
	} {
		got, _, err := readAll(t, serve(t, c.path, c.rows, reply(200, c.body, "Content-Type", c.media)), source.Position{})
		if err != nil || got != `{"a":1}{"a":2}` {
			t.Errorf("%+v: got %s, %v", c, got, err)
		}
	}
}

func TestBinaryFormats(t *testing.T) {
	for file, media := range map[string]string{
		"customers.xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "gzip.parquet": "application/vnd.apache.parquet",
	} {
		content, err := os.ReadFile("../../format/testdata/" + file)
		if err != nil {
			t.Fatal(err)
		}
		for path, media := range map[string]string{"/" + file: "application/octet-stream", "/export": media} {
			s := serve(t, path, "", reply(200, string(content), "Content-Type", media))
			s.settings.Sheet = "Customers"
			if _, rows, err := readAll(t, s, source.Position{}); err != nil || len(rows) == 0 {
				t.Errorf("%s as %s: got %d rows, %v", path, media, len(rows), err)
			}
		}
	}
}

func TestCharset(t *testing.T) {
	for charset, body := range map[string]string{
		"windows-1251": "a\n\xcc\xe8\xf0\n", "KOI8-R": byteOrderMark + "a\nМир\n", "ISO-8859-1": "a\nМир\n", "binary": "a\nМир\n",
	} {
		got, _, err := readAll(t, serve(t, "/", "", reply(200, body, "Content-Type", "text/csv; charset="+charset)), source.Position{})
		if err != nil || got != `{"a":"Мир"}` {
			t.Errorf("%s: got %s, %v", charset, got, err)
		}
	}
	got, _, err := readAll(t, serve(t, "/", "", reply(200, "a\nZ\xFCrich\n", "Content-Type", "text/csv; charset=ISO-8859-1")), source.Position{})
	if err != nil || got != `{"a":"Zürich"}` {
		t.Errorf("Latin-1: got %s, %v", got, err)
	}
}

func TestFailures(t *testing.T) {
	for _, c := range []struct {
		words   string
		outage  bool
		handler http.HandlerFunc
	}{
		{"401", false, reply(401, "secret")},
		{"403", false, reply(403, "")},
		{"403", true, reply(403, "", "Retry-After", "60")},
		{"202", true, reply(202, "", "Retry-After", "60")},
		{"no credentials are sent", false, reply(302, "", "Location", listen(t, reply(401, ""))+"/secret")},
		{"404", false, reply(404, "")},
		{"206", false, reply(206, `{"rows":[]}`)},
		{"408", true, reply(408, "")},
		{"429", true, reply(429, "", "Retry-After", "7")},
		{"503", true, reply(503, "")},
		{"web page", false, reply(200, "<!DOCTYPE html><p>Log in")},
		{"has no", false, reply(200, `{"error":"secret"}`)},
		{"not an array", false, reply(200, `{"rows":null}`)},
		{"not JSON", false, reply(200, `{"rows":[{} {}]}`)},
		{"cut short", true, reply(200, `{"rows":[]}`, "Content-Length", "99")},
		{"cut short", true, reply(200, `{"rows":[{}`)},
		{"loop", false, reply(200, `{"rows":[]}`, "Link", `<?p=secret>; rel=next`)},
		{"redirects", false, reply(302, "", "Location", "/secret")},
		{"no http", false, reply(302, "", "Location", "/secret%zz")},
		{"no http", false, reply(200, `{"rows":[]}`, "Link", `<file:///secret>; rel=next`)},
		{"EOF", true, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }},
		{"sent nothing", true, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }},
		{"sent nothing", true, func(w http.ResponseWriter, r *http.Request) { w.(http.Flusher).Flush(); <-r.Context().Done() }},
	} {
		s := serve(t, "/secret?token=secret", "rows", c.handler)
		if c.words == "sent nothing" {
			s.client.stall = 50 * time.Millisecond
		}
		_, _, err := readAll(t, s, source.Position{})
		outage, down := errors.AsType[*connector.OutageError](err)
		if err == nil || down != c.outage || !strings.Contains(err.Error(), c.words) || strings.Contains(err.Error(), "secret") ||
			c.words == "429" && outage.RetryAfter != 7*time.Second {
			t.Errorf("want %q: got %v (outage %t)", c.words, err, down)
		}
	}
}

func TestPagesKeepSecretsAtHomeAndResume(t *testing.T) {
	var last atomic.Int32
	other := listen(t, func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("X-Key") + r.Header.Get("Authorization") + r.Referer(); got != "" {
			t.Errorf("another origin got %q", got)
		}
		fmt.Fprintf(w, `[{"a":%d}]`, last.Load())
	})
	s := serve(t, "/v1/first", "", func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "secret" || r.Header.Get("X-Key") != "secret" {
			t.Errorf("got headers %v", r.Header)
		}
		map[string]http.HandlerFunc{
			"/v1/first":  reply(200, `[{"a":1},{"a":2}]`, "Link", `<x>; title="a, <b>; rel=next"; rel=prev, <second?a=1,2>; REL="last next"`),
			"/v1/second": reply(200, `[{"a":3}]`, "Link", `</third>;rel=next`),
			"/third":     reply(307, "", "Location", other),
		}[r.URL.Path](w, r)
	})
	const want = `{"a":1}{"a":2}{"a":3}{"a":0}`
	got, after, err := readAll(t, s, source.Position{})
	if err != nil || got != want {
		t.Fatalf("got %s, %v", got, err)
	}
	for i, from := range after {
		if got, _, err := readAll(t, s, from); err != nil || got != want[7*(i+1):] {
			t.Errorf("after %d: got %s, %v", i+1, got, err)
		}
	}
	last.Store(9)
	if _, _, err := readAll(t, s, after[0]); err == nil {
		t.Error("resumed in other content")
	}
}

func TestPagesShareTheirCSVTypes(t *testing.T) {
	s := serve(t, "/1.csv", "", func(w http.ResponseWriter, r *http.Request) {
		map[string]http.HandlerFunc{"/1.csv": reply(200, "zip\n10001\n", "Link", "<2>; rel=next"), "/2": reply(200, "zip\n02134\n")}[r.URL.Path](w, r)
	})
	if got, _, err := readAll(t, s, source.Position{}); err != nil || got != `{"zip":"10001"}{"zip":"02134"}` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestRateLimitBetweenPagesKeepsThoseRead(t *testing.T) {
	var requests atomic.Int32
	s := serve(t, "/1", "", func(w http.ResponseWriter, r *http.Request) {
		switch {
		case requests.Add(1)%2 == 0:
			w.WriteHeader(http.StatusTooManyRequests)
		case r.URL.Path == "/1":
			reply(200, `[{"a":1}]`, "Link", "<2>; rel=next")(w, r)
		default:
			fmt.Fprint(w, `[{"a":2}]`)
		}
	})
	if got, _, err := readAll(t, s, source.Position{}); err != nil || got != `{"a":1}{"a":2}` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestRedirectToAnOlderFileIsAChange(t *testing.T) {
	var year atomic.Int32
	s := serve(t, "/latest", "", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/latest" {
			http.Redirect(w, r, fmt.Sprint("/", year.Load()), http.StatusFound)
			return
		}
		written := time.Date(int(year.Load()), 1, 1, 0, 0, 0, 0, time.UTC)
		http.ServeContent(w, r, "", written, strings.NewReader(fmt.Sprintf(`[{"a":%d}]`, year.Load())))
	})
	var have string
	for _, latest := range []int32{2020, 2019} {
		year.Store(latest)
		r, stamp, err := s.Reopen(t.Context(), have)
		if err != nil {
			t.Fatalf("%d: %v", latest, err)
		}
		have = stamp
		r.Close()
	}
}

func TestReopen(t *testing.T) {
	var second, downloads atomic.Int32
	s := serve(t, "/", "", func(w http.ResponseWriter, r *http.Request) {
		if second.Load() > 0 && r.URL.Path == "/" && r.Header.Get("If-None-Match") == "" { // a 304 need not have it
			w.Header().Set("Link", "</2>; rel=next")
		}
		switch {
		case r.URL.Path == "/2":
			fmt.Fprintf(w, `[{"a":%d}]`, second.Load())
		case r.Method == http.MethodHead:
		case r.Header.Get("If-None-Match") == `"v"`:
			w.WriteHeader(http.StatusNotModified)
		default:
			downloads.Add(1)
			reply(200, "[]", "ETag", `"v"`)(w, r)
		}
	})
	var have string
	for i, step := range []struct {
		second, downloads int32
		want              error
	}{{0, 1, nil}, {0, 1, source.ErrUnchanged}, {1, 2, nil}, {1, 3, source.ErrUnchanged}, {2, 4, nil}} {
		second.Store(step.second)
		r, stamp, err := s.Reopen(t.Context(), have)
		if !errors.Is(err, step.want) || downloads.Load() != step.downloads {
			t.Fatalf("step %d: got %v after %d downloads", i, err, downloads.Load())
		}
		if err == nil {
			have = stamp
			r.Close()
		}
	}
}

func TestFetch(t *testing.T) {
	replies := map[string]http.HandlerFunc{
		"/é/..%2Fx%3F?q=a%20b%26c%2B": reply(200, "{\n\"a\":1\n}"),
		"/é/%2E%2E?q=":                reply(200, `[{"a":1},{"a":2}]`),
		"/é/null?q=":                  reply(200, "null"),
		"/é/empty?q=":                 reply(200, "[]"),
		"/é/gone?q=":                  reply(404, `{"error":"no such key"}`),
		"/é/big?q=":                   reply(200, strings.Repeat(" ", maxFetchBytes+1)),
	}
	s := serve(t, "/é/{a}?q={b}", "", func(w http.ResponseWriter, r *http.Request) {
		replies[strings.Replace(r.RequestURI, "%C3%A9", "é", 1)](w, r)
	}, "a", "b")
	for key, want := range map[[2]string]int{{"../x?", "a b&c+"}: 1, {".."}: 2, {"null"}: 0, {"empty"}: 0, {"gone"}: 0, {}: 0} {
		if rows, err := s.Fetch(t.Context(), key[:]); err != nil || len(rows) != want {
			t.Errorf("%q: got %s, %v", key, rows, err)
		}
	}
	if _, err := s.Fetch(t.Context(), []string{"big", ""}); err == nil || !strings.Contains(err.Error(), "larger") {
		t.Errorf("a huge reply: got %v", err)
	}
}

func TestBadSettings(t *testing.T) {
	for _, settings := range []config.HTTP{
		{URL: "https://{key}.example/"}, {URL: "https://h{key}"}, {URL: "https://h/#{key}"}, {URL: "ftp://u:secret@h"},
		{URL: "https://u:secret/x@h"}, {URL: "https://h", Headers: map[string]string{"A": "secret\r\nB: c"}},
	} {
		if _, err := New("table t", config.Source{HTTP: &settings}, nil, true); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%v: got %v", settings, err)
		}
	}
}

func FuzzKeysStayText(f *testing.F) {
	f.Add("../a b?c=d#%2F")
	f.Fuzz(func(t *testing.T, key string) {
		parsed, _ := parseTemplate("https://h/{x} y/{key}/z?q={key}", nil)
		u, err := parsed.expand([]string{key + "."})
		if err != nil {
			t.Fatal(err)
		}
		segments := strings.Split(u.EscapedPath(), "/")
		if got, _ := url.PathUnescape(segments[2]); len(segments) != 4 || got != key+"." || u.Query().Get("q") != got {
			t.Errorf("got %s", u)
		}
	})
}

func FuzzReplies(f *testing.F) {
	f.Add(`{"a":{"b":[{}]}}`)
	f.Add(`<a>; x="\""; rel="next"`)
	f.Fuzz(func(t *testing.T, text string) {
		if target, _ := nextLink([]string{text}); !strings.Contains(text, target) {
			t.Errorf("invented the link %q", target)
		}
		if rows, err := findRows(io.NewSectionReader(strings.NewReader(text), 0, int64(len(text))), "a.b", false); err == nil {
			if array, _ := io.ReadAll(rows.rows); !json.Valid([]byte(text)) || !json.Valid(array) || array[0] != '[' {
				t.Errorf("found %q", array)
			}
		}
	})
}
