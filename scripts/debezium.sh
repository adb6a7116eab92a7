#!/usr/bin/env bash
# Runs Kafka Connect, standalone and on loopback, with Debezium's PostgreSQL
# connector from its Maven artifacts. It needs the cluster of kafka.sh.
#
#   eval "$(scripts/kafka.sh start)"
#   eval "$(scripts/databases.sh start)"
#   eval "$(scripts/debezium.sh start)"
#   go test -tags services ./e2e -run Debezium
#   scripts/debezium.sh stop
#
# Standard output carries only the export line, which names Connect's REST API.
# GARNISH_CONNECT (a folder) and GARNISH_CONNECT_PORT let several run side by side.
set -euo pipefail
# shellcheck source=scripts/maven.sh
source "$(dirname "${BASH_SOURCE[0]}")/maven.sh"

version=${GARNISH_DEBEZIUM_VERSION:-3.3.1.Final}
home=${GARNISH_CONNECT:-${TMPDIR:-/tmp}/garnish-connect-$(id -u)}
address=http://127.0.0.1:${GARNISH_CONNECT_PORT:-28083}
plugins=${XDG_CACHE_HOME:-$HOME/.cache}/garnish-debezium/$version

fail() {
	echo "debezium.sh: $*" >&2
	exit 1
}

download() {
	maven_download "$plugins/postgres" "io.debezium:debezium-connector-postgres:$version"
}

is_running() {
	[ -f "$home/pid" ] && ps -p "$(cat "$home/pid")" -ww -o args= | grep -qF "$home/connect.properties"
}

launch() {
	mkdir -p "$home"
	cat >"$home/connect.properties" <<-END
		bootstrap.servers=${GARNISH_TEST_KAFKA:?start the cluster of kafka.sh first}
		listeners=$address
		plugin.path=$plugins
		plugin.discovery=service_load
		key.converter=org.apache.kafka.connect.json.JsonConverter
		value.converter=org.apache.kafka.connect.json.JsonConverter
		offset.storage.file.filename=$home/offsets
	END
	nohup java -Xmx384m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -cp "$GARNISH_TEST_KAFKA_CLASSPATH" \
		org.apache.kafka.connect.cli.ConnectStandalone "$home/connect.properties" </dev/null >"$home/log" 2>&1 &
	echo $! >"$home/pid"
}

await() {
	local tries
	for ((tries = 0; tries < 900; tries++)); do
		sleep 0.2
		if grep -q 'REST resources initialized' "$home/log"; then return 0; fi
		is_running || break
	done
	tail -n 30 "$home/log" >&2
	fail "Kafka Connect did not start; its log is $home/log"
}

stop() {
	! is_running || kill -9 "$(cat "$home/pid")"
	while is_running; do sleep 0.1; done
	rm -f "$home"/{connect.properties,offsets,log,pid}
	rmdir "$home" 2>/dev/null || true
}

case ${1:-} in
start)
	download
	is_running || launch
	await
	echo "export GARNISH_TEST_CONNECT=$address"
	;;
stop) stop ;;
*) fail "usage: debezium.sh start | stop" ;;
esac
