#!/usr/bin/env bash
# Starts or stops stand-ins for AWS on loopback: SeaweedFS for S3, and moto for Kinesis.
#
#   eval "$(scripts/aws.sh start)"
#   go test -tags services ./...
#   scripts/aws.sh stop
#
# Standard output carries only the export lines. GARNISH_AWS (a folder) and
# GARNISH_AWS_PORT (the first of nine) let several sets run side by side.
set -euo pipefail

seaweedfs_version=4.18
moto_version=5.2.5
home=${GARNISH_AWS:-${TMPDIR:-/tmp}/garnish-aws-$(id -u)}
port=${GARNISH_AWS_PORT:-28330}
tools=${XDG_CACHE_HOME:-$HOME/.cache}/garnish-aws
seaweedfs=$tools/seaweedfs-$seaweedfs_version
moto=$tools/moto-$moto_version
s3=http://127.0.0.1:$port
kinesis=http://127.0.0.1:$((port + 1))
# internal/testkit/awstest has the same keys.
access_key=garnish-test
secret_key=garnish-test-secret

install_missing() {
	if [ ! -x "$seaweedfs/bin/weed" ]; then
		micromamba create -q -y -p "$seaweedfs" -c conda-forge "seaweedfs=$seaweedfs_version"
	fi
	if ! "$moto/bin/python" -c 'import flask_cors, moto' 2>/dev/null; then
		python3 -m venv "$moto"
		"$moto/bin/pip" install -q --no-compile "moto==$moto_version" 'flask==3.*' 'flask-cors==6.*'
	fi
}

# runs NAME knows a server by its program, in case another process has its number now.
runs() {
	[ -f "$home/$1/pid" ] && ps -p "$(cat "$home/$1/pid")" -ww -o args= | grep -qF "$tools/$1"
}

# launch NAME COMMAND... starts a server in an empty folder of its own.
launch() (
	runs "$1" && exit
	rm -rf "${home:?}/$1"
	mkdir -p "$home/$1"
	cd "$home/$1"
	shift
	AWS_ACCESS_KEY_ID=$access_key AWS_SECRET_ACCESS_KEY=$secret_key AWS_EC2_METADATA_DISABLED=true \
		nohup "$@" </dev/null >log 2>&1 &
	echo $! >pid
)

# await NAME COMMAND... waits until the command succeeds.
await() {
	local name=$1
	shift
	for _ in $(seq 600); do
		"$@" >/dev/null 2>&1 && return
		sleep 0.2
		runs "$name" || break
	done
	echo "$name did not start; its log ends:" >&2
	tail -n 20 "$home/$name/log" >&2
	exit 1
}

s3_put() {
	curl --silent --noproxy '*' --max-time 10 --aws-sigv4 aws:amz:us-east-1:s3 --user $access_key:$secret_key \
		--header 'x-amz-content-sha256: UNSIGNED-PAYLOAD' --request PUT "$@"
}

# The gateway answers before there is a volume to write to.
s3_takes_objects() { s3_put "$s3/garnish" && s3_put --fail --data-binary ready "$s3/garnish/ready"; }

start() {
	launch seaweedfs "$seaweedfs/bin/weed" server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false \
		-s3 -s3.port="$port" -s3.port.grpc=$((port + 2)) -s3.port.iceberg=0 \
		-master.port=$((port + 3)) -master.port.grpc=$((port + 4)) -master.peers=none -master.volumeSizeLimitMB=1024 \
		-volume.port=$((port + 5)) -volume.port.grpc=$((port + 6)) -volume.max=1000 -volume.preStopSeconds=0 \
		-filer.port=$((port + 7)) -filer.port.grpc=$((port + 8))
	launch moto "$moto/bin/moto_server" --host 127.0.0.1 --port $((port + 1))
	await seaweedfs s3_takes_objects
	await moto curl --silent --noproxy '*' --max-time 10 --fail "$kinesis/moto-api/"
}

stop() {
	for name in seaweedfs moto; do
		if runs $name; then kill -KILL "$(cat "$home/$name/pid")"; fi # their data is not wanted
		rm -rf "${home:?}/$name"
	done
	rmdir "$home" 2>/dev/null || true
}

case ${1:-} in
start)
	{
		install_missing
		start
	} >&2
	echo "export GARNISH_TEST_S3=$s3"
	echo "export GARNISH_TEST_KINESIS=$kinesis"
	echo "export AWS_ACCESS_KEY_ID=$access_key"
	echo "export AWS_SECRET_ACCESS_KEY=$secret_key"
	echo "export AWS_EC2_METADATA_DISABLED=true"
	;;
stop) stop >&2 ;;
*)
	echo "usage: $0 start|stop" >&2
	exit 2
	;;
esac
