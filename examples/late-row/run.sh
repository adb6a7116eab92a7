#!/usr/bin/env bash
# Plays three orders and a late customer through pipeline.yaml, in a temporary
# folder. GARNISH names the binary if it is not on the PATH.
set -euo pipefail

work=$(mktemp -d)
cp "$(dirname "$0")/pipeline.yaml" "$work"
"${GARNISH:-garnish}" run "$work/pipeline.yaml" --quiet &
garnish=$!
trap 'kill $garnish; wait $garnish; rm -r "$work"' EXIT

# send NAME RECORD appends a record to an input or a table.
send() {
	printf '%-9s <- %s\n' "$1" "$2"
	echo "$2" >>"$work/$1.jsonl"
}

# receive NAME N waits for the Nth record of an output.
receive() {
	until [ -f "$work/$1.jsonl" ] && [ "$(wc -l <"$work/$1.jsonl")" -ge "$2" ]; do
		kill -0 $garnish
		sleep 0.05
	done
	printf '%-9s -> %s\n' "$1" "$(sed -n "$2p" "$work/$1.jsonl")"
}

echo "# Only Ada is known. Her order passes the two that wait."
send customers '{"id":"ada","city":"London"}'
send orders '{"order":1,"customer_id":"bo"}'
send orders '{"order":2,"customer_id":"cy"}'
send orders '{"order":3,"customer_id":"ada"}'
receive enriched 1

echo "# Bo's row arrives late, and releases his order at once."
send customers '{"id":"bo","city":"Oslo"}'
receive enriched 2

echo "# Cy's never does. After 5 s that order leaves as a miss, and says why."
receive unmatched 1
