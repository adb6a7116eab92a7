package server

import (
	"context"
	"net"
	"net/http"
	"sync"
)

// ownerOnly keeps data from the other accounts of this machine, where no token does.
type ownerOnly struct {
	// password is asked for where the system does not say who has connected.
	password string
	next     http.Handler
}

func (o ownerOnly) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case o.password != "" && !equalSecrets(tokenOf(r), o.password):
		askForToken(w)
	case o.password == "" && !isFromOwner(r):
		refuse(w, http.StatusForbidden, "without a token, data is served only to the account that runs Garnish; start it with a token to let others in")
	default:
		o.next.ServeHTTP(w, r)
	}
}

type ownerCheckKey struct{}

// withOwnerCheck is a ConnContext that has each connection looked up at most once.
func withOwnerCheck(ctx context.Context, c net.Conn) context.Context {
	return context.WithValue(ctx, ownerCheckKey{}, sync.OnceValue(func() bool {
		client, _ := c.RemoteAddr().(*net.TCPAddr)
		server, _ := c.LocalAddr().(*net.TCPAddr)
		return isOwners(client.AddrPort(), server.AddrPort())
	}))
}

func isFromOwner(r *http.Request) bool {
	check, ok := r.Context().Value(ownerCheckKey{}).(func() bool)
	return ok && check()
}
