#!/usr/bin/env bash
# Runs pipeline.yaml on the S3 server of scripts/aws.sh, as new objects arrive.
# GARNISH names the binary if it is not on the PATH.
set -euo pipefail

garnish=${GARNISH:-garnish}
pipeline=$(dirname "$0")/pipeline.yaml
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
export S3_ENDPOINT=${GARNISH_TEST_S3:?start the servers of scripts/aws.sh first}
export FOLDER=garnish/${work##*/}

# put KEY LINE... uploads an object.
put() {
	printf '%s\n' "${@:2}" | curl --silent --show-error --fail --aws-sigv4 aws:amz:us-east-1:s3 \
		--user "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY" --header 'x-amz-content-sha256: UNSIGNED-PAYLOAD' \
		--header 'Content-Type: text/plain' --request PUT --data-binary @- "$S3_ENDPOINT/$FOLDER/$1"
}

put products.csv sku,name A-1,Kettle B-2,Toaster

echo "# Monday's orders."
put orders/monday.jsonl '{"order":1,"sku":"A-1"}' '{"order":2,"sku":"B-2"}'
"$garnish" run "$pipeline" --state "$work/state" --quiet

echo "# The next run reads only what is new."
put orders/tuesday.jsonl '{"order":3,"sku":"A-1"}'
"$garnish" run "$pipeline" --state "$work/state" --quiet

echo "# So does a run elsewhere, from a savepoint in the bucket."
"$garnish" savepoint "$pipeline" --state "$work/state" "s3://$FOLDER/tuesday.savepoint"
put orders/wednesday.jsonl '{"order":4,"sku":"B-2"}'
"$garnish" run "$pipeline" --state "$work/elsewhere" --from "s3://$FOLDER/tuesday.savepoint" --quiet
