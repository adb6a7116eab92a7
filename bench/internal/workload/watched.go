package workload

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"example.com/garnish/bench/internal/contest"
)

// pollPause is the dashboard's. Few scrapers come as often.
const pollPause = time.Second

// timeWatched is timeGarnish with a client that asks what an open dashboard and
// a scraper would. The browser's own work is not in it.
func (s Setup) timeWatched(ctx context.Context, t *contest.Turn, pipeline string) error {
	address, err := freeAddress()
	if err != nil {
		return err
	}
	cmd, err := s.garnish(t, pipeline, "--listen", address)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	var (
		client sync.WaitGroup
		polls  int
	)
	client.Go(func() { polls = poll(ctx, "http://"+address) })
	err = t.Time(cmd)
	stop()
	if client.Wait(); err == nil && polls == 0 && t.Wall() > pollPause {
		return errors.New("nothing answered at --listen")
	}
	t.Note("polled %.0f times", float64(polls))
	return err
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// poll returns how many rounds were answered. It tries often until the first is.
func poll(ctx context.Context, site string) (rounds int) {
	for pause := pollPause / 50; ; {
		select {
		case <-ctx.Done():
			return rounds
		case <-time.After(pause):
		}
		if answers(ctx, site+"/api/status") && answers(ctx, site+"/metrics") {
			rounds, pause = rounds+1, pollPause
		}
	}
}

func answers(ctx context.Context, url string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return false
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err == nil && response.StatusCode == http.StatusOK
}
