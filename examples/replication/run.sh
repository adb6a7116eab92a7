#!/usr/bin/env bash
# Changes two tables while pipeline.yaml is stopped, and lets it catch up. PG is the URL
# of an empty database whose server has wal_level = logical. GARNISH names the binary if
# it is not on the PATH.
set -euo pipefail

: "${PG:?set PG to the URL of an empty PostgreSQL database}"
garnish=${GARNISH:-garnish}
work=$(mktemp -d)
cp "$(dirname "$0")/pipeline.yaml" "$work"
trap '"$garnish" slots drop "$work/pipeline.yaml" >/dev/null; rm -r "$work"' EXIT

sql() {
	echo "sql> $1"
	psql "$PG" --no-psqlrc --quiet --command "$1"
}

catch_up() { "$garnish" run "$work/pipeline.yaml" --until-end --quiet; }

sql "create table customers (id int primary key, city text)"
sql "create table orders (id int primary key, customer_id int, amount numeric)"
sql "insert into customers values (1, 'London')"
sql "insert into orders values (1, 1, 9.50)"
echo "# The first run reads the rows that are there."
catch_up

sql "insert into orders values (2, 1, 20.00)"
sql "update customers set city = 'Oslo'"
sql "insert into orders values (3, 1, 4.25)"
echo "# The second reads only the changes. Order 2 came before the move."
catch_up
