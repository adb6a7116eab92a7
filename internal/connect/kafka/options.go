// Package kafka connects to a cluster, reads topics as sources, and turns events
// into records.
package kafka

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"example.com/garnish/internal/config"
)

const clientID = "garnish"

// Options returns what every client of the cluster needs: brokers, TLS and login.
func Options(cfg *config.Kafka) ([]kgo.Opt, error) {
	options := []kgo.Opt{
		kgo.SeedBrokers(cfg.Brokers...),
		kgo.ClientID(clientID),
		kgo.DisableClientMetrics(),
		kgo.MetadataMinAge(250 * time.Millisecond),
	}
	if cfg.TLS != nil {
		secure, err := tlsConfig(cfg.TLS)
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.DialTLSConfig(secure))
	}
	if cfg.SASL != nil {
		login, err := mechanism(cfg.SASL)
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.SASL(login))
	}
	return options, nil
}

func tlsConfig(settings *config.TLS) (*tls.Config, error) {
	secure := &tls.Config{MinVersion: tls.VersionTLS12}
	if settings.CA != "" {
		authorities, err := readPEM("ca", settings.CA)
		if err != nil {
			return nil, err
		}
		secure.RootCAs = x509.NewCertPool()
		if !secure.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, errors.New("kafka.tls.ca holds no PEM certificate; a JKS or PKCS #12 store must be converted first")
		}
	}
	if settings.Cert == "" {
		return secure, nil
	}
	cert, certErr := readPEM("cert", settings.Cert)
	key, keyErr := readPEM("key", settings.Key)
	if err := errors.Join(certErr, keyErr); err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("kafka.tls.cert and key must be a matching pair in PEM, the key not encrypted: %w", err)
	}
	secure.Certificates = []tls.Certificate{pair}
	return secure, nil
}

func readPEM(setting, value string) ([]byte, error) {
	if config.IsPEM(value) {
		return []byte(value), nil
	}
	data, err := os.ReadFile(value)
	if err != nil {
		return nil, fmt.Errorf("kafka.tls.%s: %w", setting, err)
	}
	return data, nil
}

func mechanism(login *config.SASL) (sasl.Mechanism, error) {
	switch login.Mechanism {
	case "scram-sha-256":
		return scram.Auth{User: login.User, Pass: login.Password}.AsSha256Mechanism(), nil
	case "scram-sha-512":
		return scram.Auth{User: login.User, Pass: login.Password}.AsSha512Mechanism(), nil
	case "oauthbearer":
		return oauthMechanism(login), nil
	case "aws_msk_iam":
		return newIAMLogin()
	}
	return plain.Auth{User: login.User, Pass: login.Password}.AsMechanism(), nil
}

const (
	// DefaultMaxRecordBytes is the limit of a topic that nobody has changed.
	DefaultMaxRecordBytes = 1<<20 + 12

	bufferedBytes   = 16 << 20
	bufferedRecords = 128 << 10
	stickyBytes     = 256 << 10
	linger          = 20 * time.Millisecond // a commit flushes sooner
	// The client's own bounds on a batch, with room for a request around it.
	minBatchBytes, maxBatchBytes = 512, 96 << 20
)

// ProducerOptions returns what a client that writes needs beside Options. Keys
// are placed as Java's producer places them. limits holds what MaxRecordBytes
// returned for each topic; it may be nil, and must not change afterwards.
func ProducerOptions(cfg *config.Kafka, limits map[string]int) []kgo.Opt {
	return []kgo.Opt{
		kgo.RecordPartitioner(kgo.UniformBytesPartitioner(stickyBytes, false, true, nil)),
		compression(cfg.Compression),
		kgo.ProducerLinger(linger),
		kgo.MaxBufferedRecords(bufferedRecords),
		kgo.MaxBufferedBytes(bufferLimit(limits)),
		kgo.ProducerBatchMaxBytesFn(func(topic string) int32 { return BatchBytes(limits[topic]) }),
	}
}

// BatchBytes returns the size of batches for a topic's max.message.bytes, which is
// 0 if it is not known.
func BatchBytes(limit int) int32 {
	return int32(min(max(cmp.Or(limit, DefaultMaxRecordBytes), minBatchBytes), maxBatchBytes))
}

// bufferLimit leaves room for the largest record, which would otherwise be refused.
func bufferLimit(limits map[string]int) int {
	size := bufferedBytes
	for _, limit := range limits {
		size = max(size, min(limit, maxBatchBytes))
	}
	return size
}
