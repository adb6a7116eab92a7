package pipeline

import "time"

// Kafka is the cluster that holds a pipeline's topics.
type Kafka struct {
	Brokers        []string      `setting:"brokers" is:"required" doc:"Some of the cluster's brokers, each HOST:PORT. Commas may separate them."`
	Group          string        `setting:"group" doc:"The consumer group, which also names internal topics and transactions. Default: the pipeline's name."`
	TLS            *TLS          `setting:"tls" doc:"Connects with TLS. A password or token is sent to another machine without it only if this is written as false."`
	SASL           *SASL         `setting:"sasl" doc:"Logs in to the brokers."`
	Registry       *Registry     `setting:"registry" doc:"The Schema Registry, for Avro, Protobuf and framed JSON."`
	Compression    string        `setting:"compression" default:"snappy" enum:"none gzip snappy lz4 zstd" doc:"How written records are compressed. For JSON, snappy is as small as lz4 and takes less CPU time; zstd is smaller and slower."`
	SessionTimeout time.Duration `setting:"session_timeout" default:"10s" doc:"How long an instance may be silent before its tasks go to others."`
	Standbys       *int          `setting:"standbys" doc:"How many other instances keep a warm copy of each task, to take it over at once. It may be 0. Default: 1."`
	Tasks          int           `setting:"tasks" doc:"The number of tasks in each stage after the first. The first has one for each partition, up to this many or 8, whichever is more. Both are fixed at the first start. Default: as many as the first stage."`
	Replication    int           `setting:"replication" doc:"The replication factor of internal topics. Default: the cluster's."`

	// Plaintext is tls: false, which lets secrets go unencrypted to other machines.
	Plaintext bool
}

// TLS secures the connections to brokers. Each value is the path of a PEM file,
// or PEM text.
type TLS struct {
	CA   string `setting:"ca" doc:"The authorities to trust, as a PEM file or PEM text. Default: the system's."`
	Cert string `setting:"cert" doc:"The client's certificate, for mutual TLS."`
	Key  string `setting:"key" doc:"The certificate's private key, not encrypted."`
}

// SASL is a login to the brokers.
type SASL struct {
	Mechanism    string `setting:"mechanism" default:"plain" enum:"plain scram-sha-256 scram-sha-512 oauthbearer aws_msk_iam" doc:"How to log in. Capitals work too. aws_msk_iam takes the AWS SDK's usual credentials."`
	User         string `setting:"user" doc:"The user, for plain and scram."`
	Password     string `setting:"password" doc:"The user's password."`
	Token        string `setting:"token" doc:"oauthbearer: a fixed token."`
	TokenURL     string `setting:"token_url" doc:"oauthbearer: where client credentials are exchanged for tokens."`
	ClientID     string `setting:"client_id" doc:"The client's ID at token_url."`
	ClientSecret string `setting:"client_secret" doc:"The client's secret at token_url."`
	Scope        string `setting:"scope" doc:"The scope to ask token_url for."`

	Extensions map[string]string `setting:"extensions" doc:"oauthbearer: values to send with the token, such as Confluent Cloud's logicalCluster and identityPoolId."`

	PlaintextTokens bool `setting:"token_tls" is:"negated" doc:"Set to false to allow an http:// token_url on another machine."`
}

// Registry is a Schema Registry.
type Registry struct {
	URL      string `setting:"url" is:"required" doc:"An http:// or https:// URL."`
	User     string `setting:"user" doc:"The user, for basic authentication."`
	Password string `setting:"password" doc:"The user's password."`

	Plaintext bool `setting:"tls" is:"negated" doc:"Set to false to allow a password with an http:// URL on another machine."`
}
