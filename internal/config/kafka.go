package config

import (
	"cmp"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	defaultBrokerPort = "9092"
	mostReplicas      = 1<<15 - 1
)

// IsPEM reports whether a TLS setting holds PEM text and not a path.
func IsPEM(value string) bool { return strings.Contains(value, "-----BEGIN ") }

// tidyKafka runs before the checks of single values, and brings the spellings
// that other Kafka clients take into ours.
func (c *checker) tidyKafka() {
	k := c.p.Kafka
	if k == nil {
		return
	}
	var brokers []string
	for _, entry := range k.Brokers {
		for broker := range strings.SplitSeq(entry, ",") {
			broker = strings.TrimSpace(broker)
			if broker != "" && !slices.Contains(brokers, broker) {
				brokers = append(brokers, broker)
			}
		}
	}
	k.Brokers = brokers
	if k.SASL != nil {
		k.SASL.Mechanism = strings.ToLower(k.SASL.Mechanism)
	}
}

func (c *checker) kafka() {
	k := c.p.Kafka
	if k == nil {
		return
	}
	k.Group = cmp.Or(k.Group, c.p.Name)
	for _, broker := range k.Brokers {
		if !isBroker(broker) {
			c.reportf("kafka.brokers", "a broker is HOST:PORT, as in localhost:%s, with no scheme or login; use tls and sasl for those", defaultBrokerPort)
		}
	}
	if k.Replication > mostReplicas {
		c.reportf("kafka.replication", "replication cannot be more than %d", mostReplicas)
	}
	if k.TLS != nil && (k.TLS.Cert == "") != (k.TLS.Key == "") && !c.hasUnread("kafka.tls") {
		c.reportf("kafka.tls", "mutual TLS needs both cert and key")
	}
	if k.SASL != nil && !c.hasUnread("kafka.sasl") && !c.isFaulty("kafka.sasl.mechanism") {
		c.sasl("kafka.sasl", k.SASL)
	}
	if k.Registry != nil {
		c.webAddress("kafka.registry.url", k.Registry.URL)
	}
	c.clearText(k)
}

func isBroker(address string) bool {
	if strings.ContainsAny(address, "/@ \t") {
		return false
	}
	if !strings.Contains(address, ":") {
		return true
	}
	host, port, err := net.SplitHostPort(address)
	_, notPort := strconv.ParseUint(port, 10, 16)
	return err == nil && notPort == nil && host != ""
}

func (c *checker) sasl(at string, s *SASL) {
	if s.Mechanism == "oauthbearer" {
		c.oauth(at, s)
		return
	}
	c.refuse(at, s, "applies only to mechanism: oauthbearer", "token", "token_url", "client_id", "client_secret", "scope", "token_tls", "extensions")
	if s.Mechanism == "aws_msk_iam" {
		c.refuse(at, s, "does not apply to aws_msk_iam, which takes the AWS SDK's usual credentials, such as AWS_PROFILE or a role", "user", "password")
	} else if s.User == "" || s.Password == "" {
		c.reportf(at, "mechanism %s needs user and password", s.Mechanism)
	}
}

// What RFC 7628 allows in an extension.
var (
	extensionName  = regexp.MustCompile(`^[A-Za-z]+$`)
	extensionValue = regexp.MustCompile(`^[ -~\t\r\n]+$`)
)

func (c *checker) oauth(at string, s *SASL) {
	for _, name := range slices.Sorted(maps.Keys(s.Extensions)) {
		path := child(at+".extensions", name)
		if !extensionName.MatchString(name) || name == "auth" {
			c.reportf(path, "%q cannot be an extension's name, which has only letters and is not auth; write it like logicalCluster", name)
		} else if !extensionValue.MatchString(s.Extensions[name]) {
			c.reportf(path, "extension %s needs a value in printable ASCII", name)
		}
	}
	c.refuse(at, s, "does not apply to oauthbearer; set token, or token_url with client_id and client_secret", "user", "password")
	switch {
	case s.Token != "":
		c.refuse(at, s, "does not apply beside a fixed token", "token_url", "client_id", "client_secret", "scope")
	case s.TokenURL == "" || s.ClientID == "" || s.ClientSecret == "":
		c.reportf(at, "oauthbearer needs token, or token_url with client_id and client_secret")
	default:
		c.webAddress(at+".token_url", s.TokenURL)
	}
}

func (c *checker) webAddress(path, address string) {
	if u, err := url.Parse(address); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		c.reportf(path, "%s must be a valid http:// or https:// URL", leaf(path))
	}
}

// runner comes last, when the output for the end of the chain is known.
func (c *checker) runner() {
	p, other := c.p, ""
	for _, out := range slices.Backward(p.Outputs) {
		if WritesLocally(&out) {
			other = "output " + strconv.Quote(out.Name) + " is a local file"
		}
	}
	for _, in := range slices.Backward(p.Inputs) {
		if !ReadsTopics(&in.Source) {
			other = "input " + strconv.Quote(in.Name) + " is not a topic"
		}
	}
	if p.Runner == "" {
		p.Runner = "local"
		if other == "" && len(p.Inputs) > 0 {
			p.Runner = "kafka"
		}
	}
	if p.Runner == "local" && p.Kafka != nil && p.Kafka.Standbys != nil && *p.Kafka.Standbys > 0 {
		c.reportf("kafka.standbys", "standbys are other instances, and the local runner has only one; remove it")
	}
	if p.Runner != "kafka" || len(c.problems) > 0 {
		return
	}
	if other != "" {
		c.reportf("runner", "runner: kafka reads only topics and writes no local file, but %s; use runner: local", other)
		return
	}
	for i, t := range p.Tables {
		if t.Topic == "" {
			c.refuse(child("tables", t.Name), &p.Tables[i],
				"would give each instance its own history of a table that is not a topic; set time, or runner: local", "versioned")
		}
		if Replicates(&t.Source) && isTimedByCommit(&t.Source) {
			c.reportf(child("tables", t.Name)+".time", "each instance would have its own history of this table, from when it started; take the time from a column, or set runner: local")
		}
	}
}

// Standbys returns how many warm copies each task is to have.
func Standbys(k *Kafka) int {
	if k.Standbys == nil {
		return 1
	}
	return *k.Standbys
}

// kafkaSecrets returns the credentials in k, which may be nil.
func kafkaSecrets(k *Kafka) (secrets []secret) {
	if k == nil {
		return nil
	}
	if k.TLS != nil && IsPEM(k.TLS.Key) {
		secrets = secretForms(k.TLS.Key)
	}
	if s := k.SASL; s != nil {
		secrets = slices.Concat(secrets, secretForms(s.Password), secretForms(s.Token), secretForms(s.ClientSecret), urlSecrets(s.TokenURL))
	}
	if r := k.Registry; r != nil {
		secrets = slices.Concat(secrets, secretForms(r.Password), urlSecrets(r.URL))
	}
	return secrets
}
