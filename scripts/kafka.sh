#!/usr/bin/env bash
# Runs a private Apache Kafka cluster on loopback, from its Maven artifacts. It
# needs Java 17 or later, and Maven the first time.
#
#   eval "$(scripts/kafka.sh start)"      one broker; "start 3" for three
#   go test -tags services ./...
#   scripts/kafka.sh restart-broker 2     kills a broker and starts it again
#   scripts/kafka.sh classpath            for Kafka's own Java tools
#   scripts/kafka.sh stop                 also deletes the cluster's data
#
# Standard output carries only the export lines. GARNISH_KAFKA (a folder) and
# GARNISH_KAFKA_PORT (the first of ten ports per broker) let several clusters run
# side by side. GARNISH_KAFKA_SECURE=1 adds listeners for TLS, mutual TLS and SASL
# (PLAIN, SCRAM and unsigned OAUTHBEARER), with ACLs that deny all but user garnish.
set -euo pipefail
# shellcheck source=scripts/maven.sh
source "$(dirname "${BASH_SOURCE[0]}")/maven.sh"

version=${GARNISH_KAFKA_VERSION:-4.1.2}
home=${GARNISH_KAFKA:-${TMPDIR:-/tmp}/garnish-kafka-$(id -u)}
base=${GARNISH_KAFKA_PORT:-29092}
libs=${XDG_CACHE_HOME:-$HOME/.cache}/garnish-kafka/$version
password=garnish-test-secret
# The quick compiler alone starts sooner; benchmarks should set their own options.
read -ra java_options <<<"${GARNISH_KAFKA_JAVA:--Xms128m -Xmx768m -XX:+UseSerialGC -XX:TieredStopAtLevel=1}"

fail() {
	echo "kafka.sh: $*" >&2
	exit 1
}

# port BROKER LISTENER, where listeners are 0 plain, 1 controller, 2 TLS, 3 mutual TLS, 4 SASL.
port() { echo $((base + 10 * ($1 - 1) + $2)); }

download() {
	maven_download "$libs" "org.apache.kafka:kafka_2.13:$version" "org.apache.kafka:kafka-tools:$version" \
		org.slf4j:slf4j-simple:1.7.36
	maven_download "$libs-streams" "org.apache.kafka:kafka-streams:$version"
}

make_certificates() (
	mkdir -p "$home/tls" && cd "$home/tls"
	new=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365)
	"${new[@]}" -subj /CN=authority -keyout ca.key -out ca.pem 2>/dev/null
	for name in broker garnish; do
		"${new[@]}" -subj "/CN=$name" -CA ca.pem -CAkey ca.key -keyout "$name.key" -out "$name.pem" \
			-addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:localhost,IP:127.0.0.1 2>/dev/null
	done
	cat broker.key broker.pem >keystore.pem
)

secure_settings() {
	local module=org.apache.kafka.common.security
	cat <<-END
		ssl.keystore.type=PEM
		ssl.keystore.location=$home/tls/keystore.pem
		ssl.truststore.type=PEM
		ssl.truststore.location=$home/tls/ca.pem
		listener.name.mutual.ssl.client.auth=required
		listener.name.login.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER
		listener.name.login.plain.sasl.jaas.config=$module.plain.PlainLoginModule required user_garnish="$password" user_guest="$password";
		listener.name.login.scram-sha-256.sasl.jaas.config=$module.scram.ScramLoginModule required;
		listener.name.login.scram-sha-512.sasl.jaas.config=$module.scram.ScramLoginModule required;
		listener.name.login.oauthbearer.sasl.jaas.config=$module.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="garnish";
		authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
		super.users=User:ANONYMOUS;User:garnish;User:CN=garnish
	END
}

configure() {
	local id=$1 count=$2 voters="" listeners i
	local replicas=$((count < 3 ? count : 3))
	for ((i = 1; i <= replicas; i++)); do voters+="${voters:+,}$i@127.0.0.1:$(port "$i" 1)"; done
	listeners="PLAINTEXT://127.0.0.1:$(port "$id" 0)"
	if [ -d "$home/tls" ]; then
		listeners+=",SECURE://127.0.0.1:$(port "$id" 2),MUTUAL://127.0.0.1:$(port "$id" 3),LOGIN://127.0.0.1:$(port "$id" 4)"
		secure_settings
	fi
	if ((id <= replicas)); then
		printf '%s\n' process.roles=broker,controller "listeners=$listeners,CONTROLLER://127.0.0.1:$(port "$id" 1)"
	else
		printf '%s\n' process.roles=broker "listeners=$listeners"
	fi
	cat <<-END
		node.id=$id
		log.dirs=$home/$id/data
		advertised.listeners=$listeners
		listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SECURE:SSL,MUTUAL:SSL,LOGIN:SASL_SSL
		controller.listener.names=CONTROLLER
		controller.quorum.voters=$voters
		auto.create.topics.enable=false
		default.replication.factor=$replicas
		min.insync.replicas=$((replicas / 2 + 1))
		offsets.topic.num.partitions=3
		offsets.topic.replication.factor=$replicas
		transaction.state.log.num.partitions=3
		transaction.state.log.replication.factor=$replicas
		transaction.state.log.min.isr=$((replicas / 2 + 1))
		transaction.abort.timed.out.transaction.cleanup.interval.ms=1000
		group.initial.rebalance.delay.ms=0
		group.min.session.timeout.ms=500
		log.cleaner.backoff.ms=500
		log.cleaner.dedupe.buffer.size=16777216
		log.index.size.max.bytes=1048576
		num.network.threads=2
		num.io.threads=4
	END
}

is_running() {
	[ -f "$home/$1/pid" ] && ps -p "$(cat "$home/$1/pid")" -ww -o args= | grep -qF "$home/$1/server.properties"
}

launch() {
	nohup java "${java_options[@]}" -cp "$libs/*" kafka.Kafka "$home/$1/server.properties" \
		</dev/null >"$home/$1/log" 2>&1 &
	echo $! >"$home/$1/pid"
}

await() {
	local tries
	for ((tries = 0; tries < 900; tries++)); do
		sleep 0.2
		if grep -q 'Kafka Server started' "$home/$1/log"; then return 0; fi
		is_running "$1" || break
	done
	tail -n 30 "$home/$1/log" >&2
	fail "broker $1 did not start; its log is $home/$1/log"
}

halt() {
	! is_running "$1" || kill -9 "$(cat "$home/$1/pid")"
	while is_running "$1"; do sleep 0.1; done
}

brokers() {
	local folder
	for folder in "$home"/*/server.properties; do
		[ ! -f "$folder" ] || basename "$(dirname "$folder")"
	done
}

create() {
	local count=$1 id cluster list=""
	cluster=$(head -c 16 /dev/urandom | base64 | tr '+/' '_A' | cut -c 1-21)A
	[ -z "${GARNISH_KAFKA_SECURE:-}" ] || make_certificates
	for ((id = 1; id <= count; id++)); do
		mkdir -p "$home/$id"
		configure "$id" "$count" >"$home/$id/server.properties"
		java "${java_options[@]}" -cp "$libs/*" kafka.tools.StorageTool format --cluster-id="$cluster" \
			--add-scram "SCRAM-SHA-256=[name=garnish,password=$password]" \
			--add-scram "SCRAM-SHA-512=[name=garnish,password=$password]" \
			--config "$home/$id/server.properties" >"$home/$id/log" 2>&1 || fail "cannot format broker $id: $(cat "$home/$id/log")"
		list+="${list:+,}127.0.0.1:$(port "$id" 0)"
	done
	{
		printf 'export %s=%q\n' GARNISH_TEST_KAFKA "$list" GARNISH_TEST_KAFKA_CLASSPATH "$libs/*" \
			GARNISH_TEST_STREAMS_CLASSPATH "$libs-streams/*"
		[ ! -d "$home/tls" ] || printf 'export %s=%q\n' GARNISH_TEST_KAFKA_CERTS "$home/tls" \
			GARNISH_TEST_KAFKA_TLS "127.0.0.1:$(port 1 2)" GARNISH_TEST_KAFKA_MTLS "127.0.0.1:$(port 1 3)" \
			GARNISH_TEST_KAFKA_SASL "127.0.0.1:$(port 1 4)" GARNISH_TEST_KAFKA_PASSWORD "$password"
	} >"$home/exports"
}

# start leaves a cluster that exists as it is, and starts its stopped brokers.
start() {
	local id
	[[ $1 =~ ^[1-9]$ ]] || fail "the number of brokers must be from 1 to 9"
	download
	[ -f "$home/exports" ] || create "$1"
	for id in $(brokers); do is_running "$id" || launch "$id"; done
	for id in $(brokers); do await "$id"; done
	cat "$home/exports"
}

stop() {
	local id
	for id in $(brokers); do
		halt "$id"
		rm -rf "${home:?}/$id"
	done
	rm -rf "${home:?}/tls" "${home:?}/exports"
	rmdir "$home" 2>/dev/null || true
}

case ${1:-} in
start) start "${2:-1}" ;;
stop) stop ;;
restart-broker)
	[ -f "$home/${2:-}/server.properties" ] || fail "there is no broker '${2:-}' in $home"
	halt "$2"
	launch "$2"
	await "$2"
	;;
classpath)
	download
	echo "$libs/*"
	;;
*) fail "usage: kafka.sh start [BROKERS] | stop | restart-broker NUMBER | classpath" ;;
esac
