package sql

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

// PostgresTypes holds the types that are made of another: arrays and domains.
// They are read from the server, because users define their own.
type PostgresTypes map[uint32]derivedType

type derivedType struct {
	of    uint32
	array bool
}

const derivedTypesQuery = `SELECT typarray, oid, true FROM pg_catalog.pg_type WHERE typarray <> 0 AND typtype <> 'c' AND typdelim = ','
	UNION ALL SELECT oid, typbasetype, false FROM pg_catalog.pg_type WHERE typtype = 'd'`

// ReadPostgresTypes asks a server for its types.
func ReadPostgresTypes(ctx context.Context, conn *pgconn.PgConn) (PostgresTypes, error) {
	result := conn.ExecParams(ctx, derivedTypesQuery, nil, nil, nil, nil).Read()
	if result.Err != nil {
		return nil, result.Err
	}
	types := PostgresTypes{}
	for _, row := range result.Rows {
		var (
			oid     uint32
			derived derivedType
		)
		if _, err := fmt.Sscan(string(bytes.Join(row, []byte(" "))), &oid, &derived.of, &derived.array); err != nil {
			return nil, fmt.Errorf("cannot read the server's list of types: %s", err.Error())
		}
		types[oid] = derived
	}
	return types, nil
}

// Encoder returns what appends the text of a value of a type as JSON.
func (t PostgresTypes) Encoder(oid uint32) func(dst, value []byte) []byte {
	switch oid {
	case pgtype.BoolOID:
		return func(dst, value []byte) []byte { return strconv.AppendBool(dst, string(value) == "t") }
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.OIDOID, pgtype.NumericOID, pgtype.Float4OID, pgtype.Float8OID:
		return appendNumber
	case pgtype.JSONOID, pgtype.JSONBOID:
		return appendJSON
	case pgtype.TimestampOID, pgtype.TimestamptzOID:
		return appendTimestamp
	case pgtype.ByteaOID:
		return appendBytea
	case pgtype.BPCharOID: // its padding is no part of the value
		return func(dst, value []byte) []byte { return appendText(dst, bytes.TrimRight(value, " ")) }
	}
	derived, ok := t[oid]
	if !ok {
		return appendText
	}
	inner := t.Encoder(derived.of)
	if !derived.array {
		return inner
	}
	return func(dst, value []byte) []byte { return appendArray(dst, value, inner) }
}

func appendBytea(dst, value []byte) []byte {
	data, err := hex.AppendDecode(nil, bytes.TrimPrefix(value, []byte(`\x`)))
	if err != nil {
		return appendText(dst, value)
	}
	return appendBinary(dst, data)
}

// appendArray reads what the server writes, such as [0:1]={{a,NULL},{"b c",d}}.
func appendArray(dst, value []byte, element encoder) []byte {
	var unquoted []byte
	for i := max(bytes.IndexByte(value, '{'), 0); i < len(value); i++ {
		switch value[i] {
		case '{':
			dst = append(dst, '[')
		case '}':
			dst = append(dst, ']')
		case ',':
			dst = append(dst, ',')
		case '"':
			unquoted = unquoted[:0]
			for i++; i < len(value) && value[i] != '"'; i++ {
				if value[i] == '\\' && i+1 < len(value) {
					i++
				}
				unquoted = append(unquoted, value[i])
			}
			dst = element(dst, unquoted)
		default:
			word := value[i:]
			if end := bytes.IndexAny(word, ",}"); end >= 0 {
				word = word[:end]
			}
			i += len(word) - 1
			if string(word) == "NULL" {
				dst = append(dst, "null"...)
			} else {
				dst = element(dst, word)
			}
		}
	}
	return dst
}
