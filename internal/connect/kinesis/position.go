package kinesis

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"
)

const positionVersion = 1

var (
	errNewer   = errors.New("the position was saved by a newer version of Garnish; upgrade to go on from it")
	errDamaged = errors.New("the saved position is damaged")
)

// beginning is what the first run found and decided, which shards without a position go by.
type beginning struct {
	Version int       `json:"v"`
	Stream  identity  `json:"stream"`
	Began   time.Time `json:"began"`
	From    time.Time `json:"from,omitzero"`     // zero for the oldest record
	Expired []string  `json:"expired,omitempty"` // the parents that were gone already
}

func (b *beginning) encode() []byte {
	text, _ := json.Marshal(b) // it is plain data
	return text
}

func parseBeginning(text []byte) (*beginning, error) {
	b := new(beginning)
	err := json.Unmarshal(text, b)
	switch {
	case b.Version > positionVersion:
		return nil, errNewer
	case err != nil:
		return nil, errDamaged
	}
	return b, nil
}

// state is what a position knows of the records that follow it.
type state byte

const (
	unread  state = 0   // there is no position
	reading state = 'r' // nothing; its time is when its record arrived
	quiet   state = 'q' // none had arrived by its time
	ended   state = 'e' // there will be none
)

// position is a point in a shard. Kinesis skips expired records without a word, so it
// also has what is needed to tell whether any may have been missed.
type position struct {
	state    state
	sequence string // of the last record that was read, or "" if there has been none
	taken    int    // how many events of that record have been read, or 0 for all
	time     time.Time
}

// appendTo writes it as VERSION.STATE.SEQUENCE.TAKEN.MILLISECONDS, which a URL need not escape.
func (p position) appendTo(text []byte) []byte {
	text = strconv.AppendInt(text, positionVersion, 10)
	text = append(text, '.', byte(p.state), '.')
	text = append(append(text, p.sequence...), '.')
	text = append(strconv.AppendInt(text, int64(p.taken), 10), '.')
	return strconv.AppendInt(text, p.time.UnixMilli(), 10)
}

func parsePosition(text []byte) (position, error) {
	if text == nil {
		return position{}, nil
	}
	fields := strings.Split(string(text), ".")
	version, err := strconv.Atoi(fields[0])
	if err == nil && version > positionVersion {
		return position{}, errNewer
	}
	if err != nil || len(fields) != 5 || len(fields[1]) != 1 {
		return position{}, errDamaged
	}
	taken, takenErr := strconv.ParseUint(fields[3], 10, 31)
	milliseconds, timeErr := strconv.ParseInt(fields[4], 10, 64)
	p := position{state: state(fields[1][0]), sequence: fields[2], taken: int(taken), time: time.UnixMilli(milliseconds)}
	if takenErr != nil || timeErr != nil || !slices.Contains([]state{reading, quiet, ended}, p.state) {
		return position{}, errDamaged
	}
	return p, nil
}

// compareSequences compares two decimal numbers of any length. No number counts as 0.
func compareSequences(a, b string) int {
	a = strings.TrimLeft(a, "0")
	b = strings.TrimLeft(b, "0")
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}
