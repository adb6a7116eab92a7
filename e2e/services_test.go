//go:build services

package e2e

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"sync"
	"testing"

	_ "github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"

	"example.com/garnish/internal/testkit"
)

func TestPostgreSQL(t *testing.T) {
	testServer(t, "GARNISH_TEST_POSTGRES", func(server *url.URL, statement string) error {
		ctx := context.Background() // the test's own has ended by the time of its cleanup
		connection, err := pgconn.Connect(ctx, server.String())
		if err != nil {
			return err
		}
		defer connection.Close(ctx)
		return connection.Exec(ctx, statement).Close()
	})
}

func TestMariaDB(t *testing.T) {
	testServer(t, "GARNISH_TEST_MYSQL", func(server *url.URL, statement string) error {
		db, err := sql.Open("mysql", fmt.Sprintf("%s@tcp(%s)%s", server.User, server.Host, server.Path))
		if err != nil {
			return err
		}
		defer db.Close()
		_, err = db.Exec(statement)
		return err
	})
}

func testServer(t *testing.T, variable string, execute func(server *url.URL, statement string) error) {
	t.Parallel()
	server, err := url.Parse(testkit.Service(t, variable))
	if err != nil {
		t.Fatal(err)
	}
	password, _ := server.User.Password()
	open := func(s *site) *database {
		p, proxied := newProxy(s, server.Host), *server
		proxied.Host = p.listener.Addr().String()
		d := &database{site: s, url: proxied.String(), table: "users_" + strings.ToLower(rand.Text()), cutOff: p.cutOff}
		d.execute = func(statement string) error { return execute(server, statement) }
		s.t.Cleanup(func() {
			d.exec("drop table TABLE_NAME")
			s.keepsSecret(password)
		})
		return d.create()
	}
	testDatabase(t, open)
	t.Run("wrong password", func(t *testing.T) {
		d := open(newSite(t))
		d.url = strings.Replace(d.url, password, "not-the-password", 1)
		d.pipeline(followed, d.source("select * from TABLE_NAME")+", key: id", "")
		d.start().Exit(1, "table users")
		d.keepsSecret("not-the-password")
	})
}

// proxy passes connections on to a server, except during an outage.
type proxy struct {
	listener net.Listener
	mu       sync.Mutex
	down     bool
	clients  []net.Conn
}

func newProxy(s *site, server string) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.check(err)
	s.t.Cleanup(func() { listener.Close() })
	p := &proxy{listener: listener}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go p.serve(client, server)
		}
	}()
	return p
}

func (p *proxy) serve(client net.Conn, address string) {
	defer client.Close()
	p.mu.Lock()
	down := p.down
	p.clients = append(p.clients, client)
	p.mu.Unlock()
	if down {
		return
	}
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client) // an error is the end of the connection
	}()
	_, _ = io.Copy(client, server)
}

func (p *proxy) cutOff() (restore func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.down = true
	for _, client := range p.clients {
		client.Close()
	}
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.down = false
	}
}
