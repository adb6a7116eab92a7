package server

import (
	"fmt"
	"net/netip"
	"net/url"
	"strings"
)

// ParseAdvertised takes HOST:PORT or a URL, and returns a URL to which the API's paths can be appended.
func ParseAdvertised(address string) (string, error) {
	hasScheme := strings.Contains(address, "://")
	full := address
	if !hasScheme {
		full = "http://" + address
	}
	u, err := url.Parse(full)
	if err == nil && u.User != nil {
		return "", fmt.Errorf("%s has a user or a password, which every client would be told; leave them out", u.Redacted())
	}
	valid := err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" && !strings.ContainsAny(full, "?#")
	if !valid || !hasScheme && u.Port() == "" {
		return "", fmt.Errorf("%q is not an address; give HOST:PORT, or a URL such as https://a.example.com", address)
	}
	if ip, err := netip.ParseAddr(u.Hostname()); err == nil && ip.IsUnspecified() || u.Port() == "0" {
		return "", fmt.Errorf("no client can reach %s; give the host and port by which they know this instance", address)
	}
	return strings.TrimRight(u.String(), "/"), nil
}
