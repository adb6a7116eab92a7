package server_test

import (
	"encoding/base64"
	"errors"
	"strconv"
	"strings"
	"testing"

	"example.com/garnish/internal/app/server"
)

var private = []string{"GET ", "GET main.js", "GET metrics", "GET api/status", "GET api/parked", "POST api/tables/users/reload"}

func TestEndpoints(t *testing.T) {
	for _, address := range []string{"8080", ":8080", "127.0.0.1:80", "[::1]:80", "localhost:80"} {
		if _, err := server.NewEndpoint(address, ""); err != nil {
			t.Errorf("%s: %v", address, err)
		}
	}
	for _, address := range []string{"0.0.0.0:8080", "[::]:8080"} {
		_, without := server.NewEndpoint(address, "")
		if _, with := server.NewEndpoint(address, "token"); !errors.Is(without, server.ErrNeedsToken) || with != nil {
			t.Errorf("%s: %v without a token, and %v with one", address, without, with)
		}
	}
	for _, address := range []string{"", ":", ":http", "99999", "localhost", "http://localhost:80"} {
		if _, err := server.NewEndpoint(address, "token"); err == nil {
			t.Errorf("%q is taken for an address", address)
		}
	}
}

func TestAllButTheProbesNeedTheToken(t *testing.T) {
	r := newRig(t)
	r.token = "open-sesame"
	r.start(shop)
	basic := func(login string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(login)) }
	for _, line := range private {
		for login, allowed := range map[string]bool{
			"": false, "Bearer": false, "Bearer open-sesam": false, "open-sesame": false, basic("open-sesame:"): false,
			"Bearer open-sesame": true, basic("anyone:open-sesame"): true,
		} {
			got := r.call(line, "", "Authorization", login, "Host", "garnish.example")
			if challenged := got.status == 401 && got.header.Get("WWW-Authenticate") != ""; allowed && got.status/100 != 2 || !allowed && !challenged {
				t.Errorf("%s with %q gave %d", line, login, got.status)
			}
		}
	}
	r.expect("GET healthz", "", 200, "ok")
	r.expect("GET readyz", "", 200, "ok")
}

func TestOtherPagesAreKeptOut(t *testing.T) {
	r := newRig(t).start(shop)
	if !strings.HasPrefix(r.url, "http://127.0.0.1:") {
		t.Errorf("a bare port is served at %s", r.url)
	}
	for _, line := range private {
		for _, header := range [][2]string{
			{"Host", "rebound.example"}, {"Host", "localhost.example:80"}, {"Host", "127.0.0.1.example"},
			{"Origin", "http://other.example"}, {"Origin", "null"}, {"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"},
		} {
			isLink := line == "GET " && header[0] != "Host"
			if got := r.call(line, "", header[:]...); (got.status == 403) == isLink || got.header.Get("Access-Control-Allow-Origin") != "" {
				t.Errorf("%s with %q gave %d", line, header, got.status)
			}
		}
		got := r.call(line, "", "Host", "localhost:1", "Origin", "http://localhost:1")
		if got.status/100 != 2 || !strings.Contains(got.header.Get("Content-Security-Policy"), "frame-ancestors 'none'") {
			t.Errorf("%s gave %d and %v", line, got.status, got.header)
		}
	}
	if got := r.call("GET readyz", "", "Host", "pod.example"); got.status != 200 {
		t.Errorf("a probe gave %d", got.status)
	}
}

func TestSecretsReachNoReply(t *testing.T) {
	const secret = `hunter2<&>\hunter2`
	r := newRig(t)
	r.write("secret", secret)
	r.write("users.jsonl", `{"id":"ann","note":`+strconv.Quote(secret)+`}`)
	r.write("rules.jsonl", `{"when":"true","id":`+strconv.Quote(secret)+`}`)
	r.start("kafka: {brokers: localhost:1, sasl: {mechanism: plain, user: me, password: \"${file:secret}\"}}\n" + shop)
	r.order(secret, "ann", secret)
	r.awaitParked(1)
	for _, line := range []string{"GET metrics", "GET api/status", "GET api/parked", "GET api/tables/users/row?key=ann", "POST api/explain"} {
		if got := r.call(line, `{"ts":1,"buyer":"ann"}`); strings.Contains(got.body, "hunter2") || !strings.Contains(got.body, "***") {
			t.Errorf("%s gave %s", line, got.body)
		}
	}
}
