#!/usr/bin/env bash
# Checks the dashboard's types and style, and that its copy of uPlot is the
# published one. It works on a copy, so that no node_modules gets into the Go module.
set -euo pipefail
cd "$(dirname "$0")/../internal/app/server"

work=${XDG_CACHE_HOME:-$HOME/.cache}/garnish-dashboard
rm -rf "$work/dashboard"
mkdir -p "$work"
cp -R lint/. dashboard "$work"
cd "$work"

npm install --loglevel=error --no-audit --no-fund --ignore-scripts --prefer-offline
for file in LICENSE dist/uPlot.iife.min.js dist/uPlot.min.css; do
	cmp "node_modules/uplot/$file" "dashboard/uplot/${file##*/}"
done
node_modules/.bin/tsc --noEmit
node_modules/.bin/eslint --max-warnings 0 dashboard/*.js
