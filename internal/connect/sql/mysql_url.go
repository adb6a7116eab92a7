package sql

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/go-sql-driver/mysql"
)

const mysqlUTC = "'+00:00'"

// MySQLConfig turns a URL into the driver's settings. Beside the driver's own
// parameters it takes the ones that the mysql client has for TLS and sockets.
func MySQLConfig(address string) (*mysql.Config, error) {
	u, err := url.Parse(address)
	if err != nil || checkURL(address) != nil {
		return nil, errMalformedURL
	}
	params, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, errMalformedURL
	}
	// take removes a parameter, spelt as ssl-mode, ssl_mode or sslMode.
	take := func(name string) (value string) {
		for spelling := range params {
			if strings.EqualFold(strings.NewReplacer("-", "", "_", "").Replace(spelling), name) {
				value = params.Get(spelling)
				delete(params, spelling)
			}
		}
		return value
	}
	password, _ := u.User.Password()
	user := cmp.Or(take("user"), u.User.Username())
	password = cmp.Or(take("password"), password)
	host := cmp.Or(u.Hostname(), "localhost")
	socket := take("socket")
	security := mysqlTLS{mode: take("sslmode"), ca: take("sslca"), cert: take("sslcert"), key: take("sslkey")}
	if security != (mysqlTLS{}) && params.Has("tls") {
		return nil, errors.New("give either tls or the ssl- parameters, not both")
	}
	if params.Has("strict") { // which makes the driver panic
		return nil, errors.New("there is no parameter named strict")
	}

	var encoded []string
	for name := range params {
		// The driver unescapes only some values, and splits these at commas.
		encoded = append(encoded, url.QueryEscape(name)+"="+strings.NewReplacer("%2C", ",", "%3A", ":").Replace(url.QueryEscape(params.Get(name))))
	}
	network := "tcp"
	server := net.JoinHostPort(host, cmp.Or(u.Port(), "3306"))
	config, err := mysql.ParseDSN("tcp(" + server + ")/?" + strings.Join(encoded, "&"))
	if err != nil {
		return nil, err
	}
	if socket != "" {
		network, server = "unix", socket
	}
	config.Net = network
	config.Addr = server
	config.DialFunc = dial
	config.User = user
	config.Passwd = password
	config.DBName = strings.TrimPrefix(u.Path, "/")
	config.Timeout = cmp.Or(config.Timeout, connectTimeout)
	config.Logger = &mysql.NopLogger{}
	// Whatever the URL says: times stay as the server spells them, keys are
	// bound by the server, and it may read no file of ours.
	config.ParseTime = false
	config.InterpolateParams = false
	config.MultiStatements = false
	config.AllowAllFiles = false
	if config.Params == nil {
		config.Params = map[string]string{}
	}
	config.Params["time_zone"] = cmp.Or(config.Params["time_zone"], mysqlUTC)
	// The server waits this many seconds, a year, for us to take more rows.
	config.Params["net_write_timeout"] = cmp.Or(config.Params["net_write_timeout"], "31536000")
	if !params.Has("tls") {
		err = security.apply(config, host)
	}
	return config, err
}

type mysqlTLS struct{ mode, ca, cert, key string }

func (s mysqlTLS) apply(config *mysql.Config, host string) error {
	secure := &tls.Config{ServerName: host}
	mode := strings.ReplaceAll(strings.ToLower(s.mode), "-", "_")
	if s.ca != "" {
		pem, err := os.ReadFile(s.ca)
		if err != nil {
			return fmt.Errorf("ssl-ca: %w", err)
		}
		secure.RootCAs = x509.NewCertPool()
		if !secure.RootCAs.AppendCertsFromPEM(pem) {
			return fmt.Errorf("ssl-ca: %s holds no PEM certificate", s.ca)
		}
		if mode == "" || mode == "required" || mode == "require" {
			mode = "verify_ca"
		}
	}
	if s.cert != "" || s.key != "" {
		pair, err := tls.LoadX509KeyPair(s.cert, s.key)
		if err != nil {
			return fmt.Errorf("ssl-cert and ssl-key: %w", err)
		}
		secure.Certificates = []tls.Certificate{pair}
	}
	switch mode {
	case "disabled", "disable":
		return nil
	case "", "preferred", "prefer":
		secure.InsecureSkipVerify, config.AllowFallbackToPlaintext = true, true
	case "required", "require":
		secure.InsecureSkipVerify = true
	case "verify_ca":
		secure.InsecureSkipVerify = true
		secure.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, secure.RootCAs) }
	case "verify_identity", "verify_full":
	default:
		return errors.New("ssl-mode must be disabled, preferred, required, verify_ca or verify_identity")
	}
	config.TLS = secure
	return nil
}

// verifyChain checks who signed a certificate, but not whom it names.
func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	_, err := chain[0].Verify(options)
	return err
}
