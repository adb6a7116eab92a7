package kafka

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"example.com/garnish/internal/config"
)

const tokenTimeout = 10 * time.Second

var errTokenRefused = errors.New("kafka.sasl.token_url gave no token; check it, client_id, client_secret and scope")

// oauthMechanism logs in with a fixed token, or with those that client credentials are exchanged for.
func oauthMechanism(login *config.SASL) sasl.Mechanism {
	if login.TokenURL == "" {
		return oauth.Auth{Token: login.Token, Extensions: login.Extensions}.AsMechanism()
	}
	cache := &tokenCache{credentials: clientcredentials.Config{
		TokenURL:     login.TokenURL,
		ClientID:     login.ClientID,
		ClientSecret: login.ClientSecret,
		Scopes:       strings.Fields(login.Scope),
		AuthStyle:    oauth2.AuthStyleInHeader,
	}}
	return oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
		token, err := cache.get(ctx)
		return oauth.Auth{Token: token, Extensions: login.Extensions}, err
	})
}

// tokenCache keeps a token for half of its life, since a broker ends a session when
// its token expires. A token with no stated life serves one login. The library's own
// cache would keep that one for ever, and ignores the context of the login.
type tokenCache struct {
	credentials clientcredentials.Config

	mu      sync.Mutex
	token   string
	renewAt time.Time
}

func (c *tokenCache) get(ctx context.Context) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Now().Before(c.renewAt) {
		return c.token, nil
	}
	ctx, cancel := context.WithTimeout(ctx, tokenTimeout)
	defer cancel()
	// No connection is kept, since the next request is far off.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	ctx = context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Transport: transport})
	token, err := c.credentials.Token(ctx)
	if err != nil {
		return "", explainTokenError(err)
	}
	c.token = token.AccessToken
	c.renewAt = time.Now().Add(time.Until(token.Expiry) / 2)
	return c.token, nil
}

// explainTokenError tells an outage from a refusal. It leaves out the body of
// the reply, which may repeat the secret.
func explainTokenError(err error) error {
	if reply, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		status := reply.Response.StatusCode
		if status >= http.StatusInternalServerError || status == http.StatusTooManyRequests {
			return fmt.Errorf("asking for a token: %s", reply.Response.Status)
		}
		return fmt.Errorf("%w (it answered %s)", errTokenRefused, reply.Response.Status)
	}
	// The library has no type for a reply that breaks off.
	brokeOff := strings.Contains(err.Error(), "cannot fetch token")
	if has[*url.Error](err) || brokeOff {
		return fmt.Errorf("asking for a token: %w", err)
	}
	return fmt.Errorf("%w (its reply is not application/json with an access_token)", errTokenRefused)
}
