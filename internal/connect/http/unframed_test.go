package http

import (
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"testing"

	"example.com/garnish/connector"
	"example.com/garnish/internal/data/source"
)

// unframed answers with each body in turn and then with the last, and ends each
// by closing the connection.
func unframed(t *testing.T, asked *atomic.Int64, bodies ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		body := bodies[min(int(asked.Add(1)), len(bodies))-1]
		connection, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		defer connection.Close()
		_, _ = io.WriteString(connection, "HTTP/1.0 200 OK\r\n\r\n"+body) // the client reports what it lacks
	}
}

func TestAReplyWithNoLengthIsAskedForAgain(t *testing.T) {
	const whole, want = "id,price\na,5\nb,1250\n", `{"id":"a","price":5}{"id":"b","price":1250}`
	const array = `[{"id":"a","price":5},{"id":"b","price":1250}]`
	for _, test := range []struct {
		name, path string
		bodies     []string
		asks       int64
	}{
		{"cut within a number", "/t.csv", []string{whole[:17], whole}, 2},
		{"cut twice in one place", "/t.csv", []string{whole[:17], whole[:17], whole}, 3},
		{"cut between rows", "/t.csv", []string{whole[:13], whole}, 2},
		{"cut the second time", "/t.csv", []string{whole, whole[:13], whole}, 3},
		{"never with a last line end", "/t.csv", []string{whole[:19]}, 3},
		{"a cut array", "/t.json", []string{array[:40], array}, 2},
		{"a whole array", "/t.json", []string{array}, 1},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			var asked atomic.Int64
			rows, _, err := readAll(t, serve(t, test.path, "", unframed(t, &asked, test.bodies...)), source.Position{})
			if rows != want || err != nil || asked.Load() != test.asks {
				t.Errorf("got %s (%v) after %d requests, want %d", rows, err, asked.Load(), test.asks)
			}
		})
	}
}

func TestAReloadThatIsAlwaysCutIsAnOutage(t *testing.T) {
	t.Parallel()
	const whole = "id,price\nb,1250\n"
	s := serve(t, "/t.csv", "", unframed(t, new(atomic.Int64), whole, whole, whole[:13]))
	r, stamp, err := s.Reopen(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	r.Close()
	_, _, err = s.Reopen(t.Context(), stamp)
	if _, outage := errors.AsType[*connector.OutageError](err); !outage {
		t.Errorf("got %v", err)
	}
}
