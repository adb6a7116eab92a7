package sqlout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// ofTable takes a schema, which may be empty, and a table.
const ofTable = " WHERE table_schema = COALESCE(NULLIF(?, ''), DATABASE()) AND table_name = ?"

const (
	mysqlEngine = `SELECT engine, (SELECT transactions FROM information_schema.engines WHERE engine = t.engine)
		FROM information_schema.tables AS t` + ofTable
	mysqlColumns = `SELECT column_name, column_type, data_type, character_maximum_length, numeric_scale, datetime_precision, extra, generation_expression
		FROM information_schema.columns` + ofTable + " ORDER BY ordinal_position"
	mysqlUniques = "SELECT index_name, IF(sub_part IS NULL, column_name, '') FROM information_schema.statistics" + ofTable + " AND non_unique = 0"
	// MariaDB's JSON is text, which only a constraint gives away.
	mariaChecks = "SELECT check_clause FROM information_schema.check_constraints WHERE constraint_schema = COALESCE(NULLIF(?, ''), DATABASE()) AND table_name = ?"
)

func (s *mysqlSession) describe(ctx context.Context, name tableName) (*table, error) {
	engine, err := s.query(ctx, mysqlEngine, name.schema, name.table)
	switch {
	case err != nil:
		return nil, err
	case len(engine) == 0:
		return nil, s.whyMissing(ctx, name)
	case engine[0][1] == "NO":
		return nil, fmt.Errorf("%s has the engine %s, which has no transactions, so a crash would double its rows; change it with ALTER TABLE %s ENGINE=InnoDB",
			name, engine[0][0], mysqlDialect.quoteTable(name))
	}
	columns, err := s.query(ctx, mysqlColumns, name.schema, name.table)
	if err != nil {
		return nil, err
	}
	t := &table{quoted: mysqlDialect.quoteTable(name)}
	for _, row := range columns {
		c := &column{name: row[0], valueType: mysqlType(row[2], row[3], row[4], row[5])}
		c.declared = row[1]
		c.counter = strings.Contains(row[6], "auto_increment")
		c.generated = row[7] != ""
		t.add(c, mysqlDialect)
	}
	uniques, err := s.query(ctx, mysqlUniques, name.schema, name.table)
	if err != nil {
		return nil, err
	}
	t.addUniques(uniques)
	return t, s.findJSON(ctx, name, t)
}

func (s *mysqlSession) whyMissing(ctx context.Context, name tableName) error {
	schemas, err := s.query(ctx, "SELECT 1 FROM information_schema.schemata WHERE schema_name = COALESCE(NULLIF(?, ''), DATABASE())", name.schema)
	switch {
	case err != nil:
		return err
	case len(schemas) > 0:
		return errNoTable
	case name.schema == "":
		return errors.New("name its database at the end of sql.url, or as DATABASE.TABLE")
	}
	return fmt.Errorf("there is no database %s that this user may see", name.schema)
}

func (s *mysqlSession) findJSON(ctx context.Context, name tableName, t *table) error {
	if !s.isMariaDB {
		return nil
	}
	checks, err := s.query(ctx, mariaChecks, name.schema, name.table)
	for _, c := range t.columns {
		if slices.ContainsFunc(checks, func(check []string) bool { return check[0] == "json_valid("+c.quoted+")" }) {
			c.class = classJSON
		}
	}
	return err
}

// mysqlType takes the catalogue's figures, each of which is empty where it does not apply.
func mysqlType(name, length, scale, secondScale string) valueType {
	maxLength, _ := strconv.Atoi(length)
	places, _ := strconv.Atoi(scale)
	secondPlaces, _ := strconv.Atoi(secondScale)
	switch name {
	case "tinyint", "bit":
		return valueType{class: classExact, takesBooleans: true}
	case "smallint", "mediumint", "int", "bigint", "year", "decimal":
		return valueType{class: classExact, places: places}
	case "float", "double":
		if scale != "" { // as in DOUBLE(8,2), which rounds
			return valueType{class: classExact, places: places}
		}
		if name == "float" {
			return valueType{class: classFloat, bits: 32}
		}
		return valueType{class: classFloat, bits: 64}
	case "char", "varchar", "tinytext", "text", "mediumtext", "longtext":
		return valueType{class: classText, maxLength: maxLength}
	case "date":
		return valueType{class: classTime, layout: time.DateOnly}
	case "datetime", "timestamp":
		return valueType{class: classTime, layout: dateTimeLayout, places: secondPlaces}
	case "time":
		return valueType{class: classClock, places: secondPlaces}
	case "json":
		return valueType{class: classJSON}
	case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob":
		return valueType{class: classBytes}
	}
	return valueType{class: classOther}
}
