#!/usr/bin/env bash
# Runs pipeline.yaml twice on the Kinesis server of scripts/aws.sh.
# GARNISH names the binary if it is not on the PATH.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
export KINESIS_ENDPOINT=${GARNISH_TEST_KINESIS:?start the servers of scripts/aws.sh first}
export STREAM=taps-${work##*.}

# kinesis ACTION MEMBERS calls the service about the stream.
kinesis() {
	curl --silent --show-error --fail --output /dev/null --aws-sigv4 aws:amz:us-east-1:kinesis \
		--user "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY" --header "X-Amz-Target: Kinesis_20131202.$1" \
		--header 'Content-Type: application/x-amz-json-1.1' --data "{\"StreamName\":\"$STREAM\",$2}" "$KINESIS_ENDPOINT/"
}

# tap CARD TIME puts a record.
tap() {
	local data
	data=$(printf '{"card":"%s","ts":"2024-05-01T%s:00Z"}' "$1" "$2" | base64 | tr -d '\n')
	kinesis PutRecord "\"PartitionKey\":\"$1\",\"Data\":\"$data\""
}

run() { "${GARNISH:-garnish}" run "$(dirname "$0")/pipeline.yaml" --state "$work/state" --until-end --quiet; }

kinesis CreateStream '"ShardCount":2'

echo "# Two cards, in two shards."
tap ada 08:00
tap cy 08:05
tap ada 08:10
run

echo "# The next run goes on where that one stopped."
tap ada 08:30
run
