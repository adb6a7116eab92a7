package server

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
)

func TestAConnectionIsKnownByItsAccount(t *testing.T) {
	for _, address := range []string{"127.0.0.1:0", "[::1]:0"} {
		t.Run(address, func(t *testing.T) {
			listener, err := net.Listen("tcp", address)
			if err != nil {
				t.Skip(err)
			}
			defer listener.Close()
			c, err := net.Dial("tcp", listener.Addr().String())
			if err != nil {
				t.Fatal(err)
			}
			client, server := c.LocalAddr().(*net.TCPAddr).AddrPort(), c.RemoteAddr().(*net.TCPAddr).AddrPort()
			if !isOwners(client, server) || isMadeBy(os.Geteuid()+1, client, server) {
				t.Error("the connection is not taken for this account's alone")
			}
			c.Close()
			if isOwners(client, server) || isMadeBy(0, client, server) {
				t.Error("a closed connection is taken for someone's")
			}
		})
	}
}

func TestOthersGetNoData(t *testing.T) {
	for _, test := range []struct {
		password, sent string
		want           int
	}{
		{"", "", http.StatusForbidden},
		{"made-up", "", http.StatusUnauthorized},
		{"made-up", "made-up", http.StatusNotFound},
	} {
		request, reply := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/api/parked", nil), httptest.NewRecorder()
		request.SetBasicAuth("me", test.sent)
		ownerOnly{password: test.password, next: http.NotFoundHandler()}.ServeHTTP(reply, request)
		if reply.Code != test.want {
			t.Errorf("%+v gave %d", test, reply.Code)
		}
	}
}
