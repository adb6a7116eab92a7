package replication

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pglogrepl"
)

// A point is a place among a table's changes, whichever slot they come from. Before it are
// the transactions whose commit records start before lsn, and the first count changes of
// the one whose commit record starts there.
type point struct {
	lsn   pglogrepl.LSN
	count int64
}

func (p point) compare(other point) int {
	return cmp.Or(cmp.Compare(p.lsn, other.lsn), cmp.Compare(p.count, other.count))
}

const positionVersion = "1"

// noSlot stands in a position that cannot be resumed from.
const noSlot = "-"

// position is a connector's position, whose text is the version and then the fields.
type position struct {
	slot        string // that the snapshot was taken for
	fingerprint string // of the table; see table.fingerprint
	// inSnapshot says that count is of the rows of the snapshot at lsn.
	inSnapshot bool
	point
}

func (p position) appendTo(dst []byte) []byte {
	dst = append(dst, positionVersion+"."...)
	dst = append(append(dst, p.slot...), '.')
	dst = append(append(dst, p.fingerprint...), '.')
	dst = append(strconv.AppendBool(dst, p.inSnapshot), '.')
	dst = append(strconv.AppendUint(dst, uint64(p.lsn), 16), '.')
	return strconv.AppendInt(dst, p.count, 10)
}

func parsePosition(text []byte) (position, error) {
	const fieldCount = 6
	fields := strings.Split(string(text), ".")
	if fields[0] != positionVersion {
		return position{}, errors.New("the saved position is from a newer version of Garnish; upgrade it")
	}
	damaged := fmt.Errorf("the saved position %q is damaged", text)
	if len(fields) != fieldCount || fields[1] != noSlot && !slotName.MatchString(fields[1]) {
		return position{}, damaged
	}
	inSnapshot, badPhase := strconv.ParseBool(fields[3])
	lsn, badLSN := strconv.ParseUint(fields[4], 16, 64)
	count, badCount := strconv.ParseInt(fields[5], 10, 64)
	if cmp.Or(badPhase, badLSN, badCount) != nil || count < 0 {
		return position{}, damaged
	}
	return position{slot: fields[1], fingerprint: fields[2], inSnapshot: inSnapshot, point: point{pglogrepl.LSN(lsn), count}}, nil
}
