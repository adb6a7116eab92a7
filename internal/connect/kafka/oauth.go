package kafka

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sasl/oauth"

	"example.com/garnish/internal/config"
)

const (
	tokenTimeout   = 10 * time.Second
	mostTokenBytes = 1 << 20
)

var errTokenRefused = errors.New("kafka.sasl.token_url gave no token; check it, client_id, client_secret and scope")

// tokens hands out a fixed token, or exchanges client credentials for one and
// keeps it for half of its life.
type tokens struct {
	login *config.SASL

	mu      sync.Mutex
	token   string
	renewal time.Time
}

func (t *tokens) get(ctx context.Context) (auth oauth.Auth, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.login.TokenURL != "" && !time.Now().Before(t.renewal) {
		err = t.renew(ctx)
	}
	return oauth.Auth{Token: t.token, Extensions: t.login.Extensions}, err
}

func (t *tokens) renew(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, tokenTimeout)
	defer cancel()
	form := url.Values{"grant_type": {"client_credentials"}}
	if t.login.Scope != "" {
		form.Set("scope", t.login.Scope)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.login.TokenURL, strings.NewReader(form.Encode()))
	if err != nil {
		return fmt.Errorf("%w: %w", errTokenRefused, err)
	}
	request.Close = true
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.SetBasicAuth(url.QueryEscape(t.login.ClientID), url.QueryEscape(t.login.ClientSecret))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return fmt.Errorf("asking for a token: %w", err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, mostTokenBytes))
	if err != nil {
		return fmt.Errorf("asking for a token: %w", err)
	}
	if response.StatusCode >= http.StatusInternalServerError || response.StatusCode == http.StatusTooManyRequests {
		return fmt.Errorf("asking for a token: %s", response.Status)
	}
	var reply struct {
		Token   string      `json:"access_token"`
		Seconds json.Number `json:"expires_in"`
	}
	if json.Unmarshal(body, &reply) != nil || reply.Token == "" {
		return fmt.Errorf("%w (it answered %s)", errTokenRefused, response.Status)
	}
	seconds, _ := reply.Seconds.Float64() // without a life, it serves one login
	t.token = reply.Token
	t.renewal = time.Now().Add(time.Duration(seconds/2) * time.Second)
	return nil
}
