package sql

import (
	"database/sql"
	"fmt"
	"io"
	"strconv"

	"example.com/garnish/internal/format/logical"
)

// cell is the present value of one column of a database/sql result, as JSON.
type cell struct {
	text    encoder // for values that arrive as strings
	bytes   encoder // for values that arrive as bytes
	boolean bool    // the integers 0 and 1 are false and true

	json, scratch []byte
}

// Scan implements sql.Scanner.
func (c *cell) Scan(value any) error {
	dst := c.json[:0]
	switch value := value.(type) {
	case nil:
		c.json = append(c.json[:0], "null"...)
	case bool:
		c.json = strconv.AppendBool(dst, value)
	case int64:
		if c.boolean && (value == 0 || value == 1) {
			c.json = strconv.AppendBool(dst, value == 1)
		} else {
			c.json = strconv.AppendInt(dst, value, 10)
		}
	case float32:
		c.json = logical.AppendFloat(dst, float64(value), 32)
	case float64:
		c.json = logical.AppendFloat(dst, value, 64)
	case string:
		c.scratch = append(c.scratch[:0], value...)
		c.json = c.text(dst, c.scratch)
	case []byte:
		c.json = c.bytes(dst, value)
	default:
		return fmt.Errorf("cannot read a %T; cast the column to text", value)
	}
	return nil
}

// rowsCursor is the cursor of the databases that are reached through database/sql.
type rowsCursor struct {
	rows    *sql.Rows
	names   []string
	cells   []*cell
	targets []any // cells, as Scan takes them
}

func (c *rowsCursor) addColumn(name string, value *cell) {
	c.names = append(c.names, name)
	c.cells = append(c.cells, value)
	c.targets = append(c.targets, value)
}

func (c *rowsCursor) columns() []string { return c.names }

func (c *rowsCursor) next() error {
	if c.rows.Next() {
		return c.rows.Scan(c.targets...)
	}
	if err := c.rows.Err(); err != nil {
		return err
	}
	return io.EOF
}

func (c *rowsCursor) appendValue(dst []byte, column int) []byte {
	return append(dst, c.cells[column].json...)
}

func (c *rowsCursor) close() { c.rows.Close() }

func asTexts(args []string) []any {
	values := make([]any, len(args))
	for i, arg := range args {
		values[i] = arg
	}
	return values
}
