package sqlout

import (
	"context"
	"strconv"
	"strings"
	"time"
)

// postgresTable takes the name as it is and then in lower case, which is what it has if it was made without quotes.
const postgresTable = `SELECT oid, oid::regclass, relkind IN ('r', 'p') AND NOT relrowsecurity AND NOT relhasrules,
		relkind = 'r' AND NOT relhastriggers AND has_database_privilege(current_database(), 'TEMPORARY')
			AND (SELECT count(*) FROM pg_catalog.pg_index WHERE indrelid = pg_class.oid AND (indisunique OR indisexclusion)) = 1
	FROM pg_catalog.pg_class WHERE oid = coalesce(to_regclass($1), to_regclass($2))`

// postgresColumns follows each domain to the type that it is made of.
const postgresColumns = `WITH RECURSIVE typed AS (
		SELECT attnum, atttypid AS type, atttypmod AS modifier, NULL::text COLLATE "C" AS fallback
		FROM pg_catalog.pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped
	UNION ALL
		SELECT attnum, typbasetype, typtypmod, coalesce(fallback, pg_get_expr(typdefaultbin, 0))
		FROM typed JOIN pg_catalog.pg_type ON oid = type AND typtype = 'd')
	SELECT attname, format_type(atttypid, atttypmod), format_type(base.oid, -1), base.typname, element.typname, modifier,
		coalesce(pg_get_expr(adbin, adrelid), fallback), attgenerated, attidentity, nullif(attcollation, 0)::regcollation
	FROM typed
	JOIN pg_catalog.pg_type base ON base.oid = type AND base.typtype <> 'd'
	JOIN pg_catalog.pg_attribute a ON attrelid = $1 AND a.attnum = typed.attnum
	LEFT JOIN pg_catalog.pg_type element ON element.oid = base.typelem AND base.typcategory = 'A'
	LEFT JOIN pg_catalog.pg_attrdef ON adrelid = $1 AND adnum = a.attnum
	ORDER BY a.attnum`

const postgresUniques = `SELECT indexrelid, attname
	FROM pg_catalog.pg_index CROSS JOIN unnest(indkey[:indnkeyatts - 1]) AS part
	LEFT JOIN pg_catalog.pg_attribute ON attrelid = indrelid AND attnum = part
	WHERE indrelid = $1 AND indisunique AND indisvalid AND indimmediate AND indpred IS NULL`

func (s *postgresSession) describe(ctx context.Context, name tableName) (*table, error) {
	quoted := postgresDialect.quoteTable(name)
	found, err := s.query(ctx, postgresTable, quoted, strings.ToLower(quoted))
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, errNoTable
	}
	oid := found[0][0]
	t := &table{quoted: found[0][1], copies: found[0][2] == "t"}
	t.stages = t.copies && found[0][3] == "t"
	columns, err := s.query(ctx, postgresColumns, oid)
	if err != nil {
		return nil, err
	}
	for _, row := range columns {
		t.add(postgresColumn(row), postgresDialect)
	}
	uniques, err := s.query(ctx, postgresUniques, oid)
	t.addUniques(uniques)
	return t, err
}

// postgresColumn reads a row of postgresColumns.
func postgresColumn(row []string) *column {
	c := &column{name: row[0], cast: row[2], fallback: row[6], collation: row[9]}
	modifier, _ := strconv.Atoi(row[5]) // the server's integer
	c.valueType = postgresType(row[3], modifier)
	if row[4] != "" {
		element := postgresType(row[4], modifier)
		c.valueType = valueType{class: classArray, element: &element}
	}
	c.declared = row[1]
	identity := row[8]
	c.generated = row[7] != "" || identity == "a"
	c.counter = identity != "" || strings.HasPrefix(c.fallback, "nextval(")
	return c
}

const dateTimeLayout = "2006-01-02 15:04:05.999999"

// postgresType takes what is in a type's brackets as the server packs it, or -1.
func postgresType(name string, modifier int) valueType {
	const header = 4
	secondPlaces := 6
	if modifier >= 0 {
		secondPlaces = modifier
	}
	switch name {
	case "int2", "int4", "int8":
		return valueType{class: classExact}
	case "numeric":
		if modifier < 0 {
			return valueType{class: classExact, places: anyPlaces}
		}
		const scaleMask, scaleSign = 0x7ff, 0x400
		return valueType{class: classExact, places: ((modifier-header)&scaleMask ^ scaleSign) - scaleSign}
	case "money":
		return valueType{class: classExact, places: 2}
	case "float4":
		return valueType{class: classFloat, bits: 32}
	case "float8":
		return valueType{class: classFloat, bits: 64}
	case "varchar", "bpchar":
		return valueType{class: classText, maxLength: max(modifier-header, 0)}
	case "char":
		return valueType{class: classText, maxLength: 1}
	case "name":
		return valueType{class: classText, maxLength: 63}
	case "date":
		return valueType{class: classTime, layout: time.DateOnly}
	case "timestamp", "timestamptz":
		return valueType{class: classTime, layout: dateTimeLayout + "Z07", places: secondPlaces}
	case "time", "timetz":
		return valueType{class: classClock, places: secondPlaces}
	case "json", "jsonb":
		return valueType{class: classJSON}
	case "bytea":
		return valueType{class: classHex}
	}
	return valueType{class: classOther}
}
