package commitlog

import (
	"encoding/binary"
	"hash/crc32"
)

// Format 1. A file is frames end to end. Numbers are little-endian:
//
//	magic(3) kind(1) length(4) synced(8) payload's CRC(4) header's CRC(4) payload
//
// Synced is how much of the file was durable when the frame was written. The header's
// CRC also covers the frame's position, so that no stale or copied frame is taken for one.
//
// The first frame holds the version, and the length(8) up to which the file before
// this one counts. The others hold whole records; see batch.go.
const (
	formatVersion = 1
	headerBytes   = 24
	magic         = "\xC7\x1Ag"
)

type frameKind byte

const (
	startFrame frameKind = 's'
	moreFrame  frameKind = 'm' // the commit goes on in the next frame
	lastFrame  frameKind = 'l'
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Position is a place in the log.
type Position struct {
	File   uint64 `json:"file"`
	Offset int64  `json:"offset"`
}

func (p Position) before(other Position) bool {
	return p.File < other.File || p.File == other.File && p.Offset < other.Offset
}

type header struct {
	kind     frameKind
	length   int64
	synced   int64
	checksum uint32
}

// putHeader fills in the room that a frame has left before its payload.
func putHeader(frame []byte, kind frameKind, at Position, synced int64) {
	payload := frame[headerBytes:]
	copy(frame, magic)
	frame[3] = byte(kind)
	binary.LittleEndian.PutUint32(frame[4:], uint32(len(payload)))
	binary.LittleEndian.PutUint64(frame[8:], uint64(synced))
	binary.LittleEndian.PutUint32(frame[16:], crc32.Checksum(payload, castagnoli))
	binary.LittleEndian.PutUint32(frame[20:], headerChecksum(frame, at))
}

func parseHeader(frame []byte, at Position) (h header, ok bool) {
	if len(frame) < headerBytes || binary.LittleEndian.Uint32(frame[20:]) != headerChecksum(frame, at) {
		return h, false
	}
	return header{
		kind:     frameKind(frame[3]),
		length:   int64(binary.LittleEndian.Uint32(frame[4:])),
		synced:   int64(binary.LittleEndian.Uint64(frame[8:])),
		checksum: binary.LittleEndian.Uint32(frame[16:]),
	}, true
}

func headerChecksum(frame []byte, at Position) uint32 {
	return crc32.Checksum(frame[:20], castagnoli) ^ uint32(at.Offset) ^ uint32(at.File<<20)
}
