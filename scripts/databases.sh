#!/usr/bin/env bash
# Starts or stops private PostgreSQL, MariaDB and Redis servers for the tests:
#
#   eval "$(scripts/databases.sh start)"
#   go test -tags services ./...
#   scripts/databases.sh stop
#
# Standard output carries only the export lines. GARNISH_DATABASES (a folder),
# GARNISH_POSTGRES_PORT, GARNISH_MYSQL_PORT and GARNISH_REDIS_PORT let several sets
# run side by side.
set -euo pipefail

home=${GARNISH_DATABASES:-${TMPDIR:-/tmp}/garnish-databases-$(id -u)}
postgres_port=${GARNISH_POSTGRES_PORT:-25432}
mysql_port=${GARNISH_MYSQL_PORT:-23306}
redis_port=${GARNISH_REDIS_PORT:-26379}
password=garnish-test-secret
PATH=$PATH:/usr/sbin:/sbin

is_root() { [ "$(id -u)" = 0 ]; }

as_root() {
	if is_root; then "$@"; else sudo "$@"; fi
}

# PostgreSQL refuses to run as root.
as_postgres() {
	if is_root; then (cd / && runuser -u postgres -- "$@"); else "$@"; fi
}

postgres_bin() {
	{ compgen -G '/usr/lib/postgresql/*/bin/pg_ctl' || true; } | sort -V | tail -n 1 | xargs -r dirname
}

install_missing() (
	packages=()
	[ -n "$(postgres_bin)" ] || packages+=(postgresql)
	command -v mariadbd >/dev/null || packages+=(mariadb-server)
	command -v redis-server >/dev/null || packages+=(redis-server)
	[ ${#packages[@]} -gt 0 ] || exit 0

	# A policy that answers 101 keeps the packages from starting system services.
	policy=/usr/sbin/policy-rc.d
	if [ ! -e $policy ]; then
		trap 'as_root rm -f $policy' EXIT
		printf '#!/bin/sh\nexit 101\n' | as_root tee $policy >/dev/null
		as_root chmod +x $policy
	fi
	as_root apt-get -qq update
	as_root env DEBIAN_FRONTEND=noninteractive \
		apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends "${packages[@]}"
)

fail() {
	echo "$1 did not start; its log ends:" >&2
	tail -n 20 "$2" >&2
	exit 1
}

postgres_ctl() { as_postgres "$(postgres_bin)/pg_ctl" --pgdata "$home/postgres/data" --silent "$@"; }

postgres_runs() { [ -d "$home/postgres/data" ] && postgres_ctl status >/dev/null 2>&1; }

start_postgres() {
	postgres_runs && return
	local dir=$home/postgres
	rm -rf "$dir"
	mkdir "$dir"
	echo $password >"$dir/password"
	if is_root; then chown -R postgres "$dir"; fi
	as_postgres "$(postgres_bin)/initdb" --pgdata "$dir/data" --username garnish --pwfile "$dir/password" \
		--auth scram-sha-256 --encoding UTF8 --no-locale --no-sync >"$dir/init.log" 2>&1 || fail PostgreSQL "$dir/init.log"
	postgres_ctl start --wait --log "$dir/log" </dev/null \
		-o "-h 127.0.0.1 -p $postgres_port -c unix_socket_directories= -c fsync=off -c wal_level=logical -c max_replication_slots=40 -c max_wal_senders=40" || fail PostgreSQL "$dir/log"
	PGPASSWORD=$password "$(postgres_bin)/createdb" -h 127.0.0.1 -p "$postgres_port" -U garnish garnish
}

mysql_admin() { mariadb-admin --no-defaults --socket "$home/mysql/socket" --user garnish --password=$password "$@"; }

mysql_runs() { mysql_admin status >/dev/null 2>&1; }

start_mysql() {
	mysql_runs && return
	local dir=$home/mysql
	rm -rf "$dir"
	mkdir "$dir"
	cat >"$dir/init.sql" <<-SQL
		CREATE DATABASE garnish CHARACTER SET utf8mb4;
		CREATE USER garnish IDENTIFIED BY '$password';
		GRANT ALL ON *.* TO garnish;
	SQL
	local options=(--no-defaults --datadir="$dir/data" --user="$(id -un)" --innodb-log-file-size=8M --skip-name-resolve)
	mariadb-install-db "${options[@]}" --skip-test-db >"$dir/log" 2>&1 || fail MariaDB "$dir/log"
	setsid mariadbd "${options[@]}" --bind-address=127.0.0.1 --port="$mysql_port" --socket="$dir/socket" \
		--pid-file="$dir/pid" --init-file="$dir/init.sql" --innodb-flush-log-at-trx-commit=0 </dev/null >>"$dir/log" 2>&1 &
	for _ in $(seq 300); do
		mysql_runs && return
		kill -0 $! 2>/dev/null || break
		sleep 0.2
	done
	fail MariaDB "$dir/log"
}

redis_cli() { REDISCLI_AUTH=$password redis-cli -s "$home/redis/socket" "$@"; }

redis_runs() { redis_cli ping >/dev/null 2>&1; }

start_redis() {
	redis_runs && return
	local dir=$home/redis
	rm -rf "$dir"
	mkdir "$dir"
	redis-server --bind 127.0.0.1 --port "$redis_port" --unixsocket "$dir/socket" --requirepass $password \
		--dir "$dir" --save '' --daemonize yes --pidfile "$dir/pid" --logfile "$dir/log"
	for _ in $(seq 100); do
		redis_runs && return
		sleep 0.1
	done
	fail Redis "$dir/log"
}

stop() {
	if redis_runs; then redis_cli shutdown nosave; fi
	if postgres_runs; then postgres_ctl stop --mode fast --wait; fi
	if mysql_runs; then mysql_admin shutdown; fi
	rm -rf "$home/postgres" "$home/mysql" "$home/redis"
	rmdir "$home" 2>/dev/null || true
}

case ${1:-} in
start)
	{
		install_missing
		mkdir -p "$home"
		start_postgres
		start_mysql
		start_redis
	} >&2
	echo "export GARNISH_TEST_POSTGRES=postgres://garnish:$password@127.0.0.1:$postgres_port/garnish"
	echo "export GARNISH_TEST_MYSQL=mysql://garnish:$password@127.0.0.1:$mysql_port/garnish"
	echo "export GARNISH_TEST_REDIS=redis://:$password@127.0.0.1:$redis_port"
	;;
stop) stop >&2 ;;
*)
	echo "usage: $0 start|stop" >&2
	exit 2
	;;
esac
