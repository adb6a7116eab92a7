package config

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// clearText refuses to send a secret unencrypted to another machine, unless the
// pipeline says so. SCRAM sends none.
func (c *checker) clearText(k *Kafka) {
	written := isWritten(c.p, "kafka.tls")
	k.Plaintext = k.TLS == nil && (k.Plaintext || written)
	if k.Plaintext {
		return
	}
	if s := k.SASL; s != nil {
		sendsSecret := slices.Contains([]string{"plain", "oauthbearer", "aws_msk_iam"}, s.Mechanism)
		known := !c.isFaulty("kafka.brokers") && !c.hasUnread("kafka") && !c.hasUnread("kafka.sasl")
		if sendsSecret && known && k.TLS == nil && slices.ContainsFunc(k.Brokers, isRemote) {
			c.reportf("kafka.sasl", "mechanism %s would send its secret unencrypted to another machine; "+
				"set tls: true inside kafka, or tls: false if the network is trusted", s.Mechanism)
		}
		if isRemoteHTTP(s.TokenURL) && !s.PlaintextTokens {
			c.reportf("kafka.sasl.token_url", "client_secret would be sent unencrypted to another machine; "+
				"use https://, or set token_tls: false inside sasl if the network is trusted")
		}
	}
	if r := k.Registry; r != nil && hasPassword(r) && isRemoteHTTP(r.URL) && !r.Plaintext {
		c.reportf("kafka.registry.url", "the registry's password would be sent unencrypted to another machine; "+
			"use https://, or set tls: false inside registry if the network is trusted")
	}
}

func hasPassword(r *Registry) bool {
	address, err := url.Parse(r.URL)
	return r.Password != "" || err == nil && address.User != nil
}

func isRemoteHTTP(address string) bool {
	u, err := url.Parse(address)
	return err == nil && u.Scheme == "http" && isRemote(u.Host)
}

// isRemote takes HOST or HOST:PORT, and looks no name up.
func isRemote(host string) bool {
	if strings.Contains(host, "${") { // a detached pipeline connects to nothing
		return false
	}
	return !IsLoopback(host)
}

// IsLoopback reports whether HOST or HOST:PORT names this machine by itself.
func IsLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	address, err := netip.ParseAddr(name)
	return strings.EqualFold(name, "localhost") || err == nil && address.IsLoopback()
}
