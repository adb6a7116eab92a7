#!/usr/bin/env bash
# Plays a change of format through pipeline.yaml, in a temporary folder. GARNISH
# names the binary if it is not on the PATH.
set -euo pipefail

work=$(mktemp -d)
cp "$(dirname "$0")"/*.yaml "$work"
touch "$work/app.log" "$work/messages"
"${GARNISH:-garnish}" run "$work/pipeline.yaml" 2>>"$work/messages" &
garnish=$!
trap 'kill $garnish; wait $garnish; rm -r "$work"' EXIT

# await COMMAND... tries a command until it succeeds.
await() {
	until "$@"; do
		kill -0 $garnish
		sleep 0.05
	done
}

caught_up() { [ -f "$work/parsed.jsonl" ] && [ "$(wc -l <"$work/parsed.jsonl")" -eq "$(wc -l <"$work/app.log")" ]; }

# log LINE appends a line to the log, and shows what becomes of it.
log() {
	echo "$1" >>"$work/app.log"
	await caught_up
	tail -n 1 "$work/parsed.jsonl"
}

# try PATTERN MESSAGE makes a pattern the second, and waits for Garnish's answer.
try() {
	{ cat "$(dirname "$0")/patterns.yaml" && echo "- {id: v2, pattern: '$1'}"; } >"$work/patterns.yaml"
	await grep -o -m 1 "$2" "$work/messages"
}

echo "# The old format is known, and the new one is not."
log 'GET /cart 200'
log 'method=GET path=/cart status=200 ms=12'

echo "# A pattern with a typo is refused, and the old one goes on."
try 'method=(?P<method>\w+' 'pattern "v2": pattern: missing closing )'
log 'POST /pay 503'

echo "# Mended, it takes effect with no restart."
try 'method=(?P<method>\w+) path=(?P<path>\S+) status=(?P<status>\d+) ms=(?P<ms>\d+)' 'reloaded table patterns: 2 rows'
log 'method=POST path=/pay status=200 ms=48'
