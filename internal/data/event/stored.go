package event

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// An event in state is the format's version, its time and its line as 8 bytes
// each, then its input, origin and hidden fields, each after its length, and
// last its text. Version 2 is for an event with a message, which precedes the text.
// Version 3 is for an event with a watermark: that, as 8 bytes, and then the
// event in version 1 or 2. Version 4 has Event.Newest, as 8 bytes, and the change,
// as 1, after the watermark. Version 5 is for an event in a branch: that, after its length, and then
// the event in an earlier version. Version 6 is for a settled event, which follows in an earlier version.
const (
	plainVersion     = 1
	messageVersion   = 2
	watermarkVersion = 3
	newestVersion    = 4
	branchVersion    = 5
	storedVersion    = 6
	watermarkBytes   = 1 + 8
	newestBytes      = watermarkBytes + 8 + 1
	storedHeadBytes  = 1 + 8 + 8
	// maxStoredNames bounds the names that a Restorer remembers.
	maxStoredNames = 1024
)

var errStoredDamaged = errors.New("a stored event is damaged; restore the state folder from a copy")

// AppendStored appends what a Restorer needs to make the event again: its text
// with the edits applied, its time, watermark, input and place, its hidden fields and its message.
func (e *Event) AppendStored(dst []byte) []byte {
	if e.Settled {
		dst = append(dst, storedVersion)
	}
	if e.Branch != "" {
		dst = AppendSized(append(dst, branchVersion), e.Branch)
	}
	if e.Newest != NoTime || e.Change != Insert {
		dst = binary.LittleEndian.AppendUint64(append(dst, newestVersion), uint64(e.Watermark))
		dst = append(binary.LittleEndian.AppendUint64(dst, uint64(e.Newest)), byte(e.Change))
	} else if e.Watermark != NoTime {
		dst = binary.LittleEndian.AppendUint64(append(dst, watermarkVersion), uint64(e.Watermark))
	}
	version := byte(plainVersion)
	if e.Message != nil {
		version = messageVersion
	}
	dst = append(dst, version)
	dst = binary.LittleEndian.AppendUint64(dst, uint64(e.Time))
	dst = binary.LittleEndian.AppendUint64(dst, uint64(e.Place.Line))
	dst = AppendSized(AppendSized(AppendSized(dst, e.Input), e.Place.Origin), e.Hidden)
	if e.Message != nil {
		dst = e.Message.appendStored(dst)
	}
	return e.AppendJSON(dst)
}

// Restorer reads stored events. It remembers the names in recent ones, so that
// it seldom allocates. The zero value is ready for use.
type Restorer struct {
	names map[string]string
}

// Restore makes e the event that AppendStored wrote. It copies stored.
func (r *Restorer) Restore(e *Event, stored []byte) error {
	if len(stored) > 0 && stored[0] > storedVersion {
		return fmt.Errorf("a stored event has format %d, and this build reads up to %d; use a newer build", stored[0], storedVersion)
	}
	e.Settled = isSettled(stored)
	e.Branch = ""
	if branch, _ := cutBranch(stored); branch != nil {
		e.Branch = r.name(branch)
	}
	prefix, stored := cutPrefix(stored)
	e.Watermark = NoTime
	e.Newest = NoTime
	e.Change = Insert
	if len(prefix) >= watermarkBytes {
		e.Watermark = Time(binary.LittleEndian.Uint64(prefix[1:]))
	}
	if len(prefix) == newestBytes {
		e.Newest = Time(binary.LittleEndian.Uint64(prefix[watermarkBytes:]))
		e.Change = Change(prefix[newestBytes-1])
	}
	if len(stored) < storedHeadBytes || stored[0] != plainVersion && stored[0] != messageVersion || e.Change > Retraction {
		return errStoredDamaged
	}
	body := e.Arena().Alloc(len(stored) + slack)
	body = body[:copy(body, stored[storedHeadBytes:])]
	input, rest, inputOK := CutSized(body)
	origin, rest, originOK := CutSized(rest)
	hidden, text, hiddenOK := CutSized(rest)
	if len(hidden) == 0 {
		hidden = nil
	}
	messageOK := true
	e.Message = nil
	if stored[0] == messageVersion {
		e.Message, text, messageOK = r.cutMessage(e.batch, text)
	}
	// Hidden is read unchecked later on, so it is scanned here as well.
	if !inputOK || !originOK || !hiddenOK || !messageOK || hidden != nil && e.Load(hidden) != nil || e.Load(text) != nil {
		return errStoredDamaged
	}
	e.Time = Time(binary.LittleEndian.Uint64(stored[1:]))
	e.Input = r.name(input)
	e.Hidden = hidden
	e.Place = Place{Origin: r.name(origin), Line: int64(binary.LittleEndian.Uint64(stored[9:]))}
	return nil
}

func isSettled(stored []byte) bool { return len(stored) > 0 && stored[0] == storedVersion }

func cutBranch(stored []byte) (branch, rest []byte) {
	if isSettled(stored) {
		stored = stored[1:]
	}
	if len(stored) == 0 || stored[0] != branchVersion {
		return nil, stored
	}
	branch, rest, _ = CutSized(stored[1:])
	return branch, rest
}

// cutPrefix splits off what versions 3 and 4 put before an event.
func cutPrefix(stored []byte) (prefix, rest []byte) {
	_, stored = cutBranch(stored)
	switch {
	case len(stored) >= newestBytes && stored[0] == newestVersion:
		return stored[:newestBytes], stored[newestBytes:]
	case len(stored) >= watermarkBytes && stored[0] == watermarkVersion:
		return stored[:watermarkBytes], stored[watermarkBytes:]
	}
	return nil, stored
}

// StoredTime returns the time of a stored event, or NoTime if it is damaged.
func StoredTime(stored []byte) Time {
	_, stored = cutPrefix(stored)
	if len(stored) < storedHeadBytes {
		return NoTime
	}
	return Time(binary.LittleEndian.Uint64(stored[1:]))
}

// StoredNewest returns the Newest of a stored event.
func StoredNewest(stored []byte) Time {
	prefix, _ := cutPrefix(stored)
	if len(prefix) < newestBytes {
		return NoTime
	}
	return Time(binary.LittleEndian.Uint64(prefix[watermarkBytes:]))
}

// StoredPlace returns the origin and the line of a stored event, as far as it has them.
func StoredPlace(stored []byte) (origin []byte, line int64) {
	_, stored = cutPrefix(stored)
	if len(stored) < storedHeadBytes {
		return nil, 0
	}
	_, rest, _ := CutSized(stored[storedHeadBytes:]) // the input
	origin, _, _ = CutSized(rest)
	return origin, int64(binary.LittleEndian.Uint64(stored[9:]))
}

func (r *Restorer) name(text []byte) string {
	name, known := r.names[string(text)]
	if known {
		return name
	}
	if r.names == nil || len(r.names) == maxStoredNames {
		r.names = map[string]string{}
	}
	name = string(text)
	r.names[name] = name
	return name
}

// AppendSized appends a part of a stored value, after its length.
func AppendSized[T string | []byte](dst []byte, part T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(part))), part...)
}

// CutSized takes what AppendSized wrote from the start of data.
func CutSized(data []byte) (part, rest []byte, ok bool) {
	size, skip := binary.Uvarint(data)
	if skip <= 0 || size > uint64(len(data)-skip) {
		return nil, nil, false
	}
	end := skip + int(size)
	return data[skip:end:end], data[end:], true
}
