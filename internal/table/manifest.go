package table

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
)

// The manifest is its magic, the format's version (4 bytes), JSON and a CRC-32C.
// Its version stands for the log and the slots too. Version 2 added notes and
// the extension of a record, so a table of version 1 is read as it is. Version 3
// added layers, and is written only for a table that has some.
const (
	manifestMagic = "GRNSHTBL"
	formatVersion = 3
	withoutLayers = 2
)

// manifest names the last synced commit.
type manifest struct {
	Identity   string `json:"identity"` // a digest of what the rows depend on
	Indexes    string `json:"indexes"`  // a digest of the indexes
	Generation int64  `json:"generation"`
	Mark       int64  `json:"mark"`
	Seed       seed   `json:"seed"`
	Tally      tally  `json:"tally"`
	Checkpoint []byte `json:"checkpoint"`
	Loaded     bool   `json:"loaded"`
}

// digests sums up a Config without storing its Definition, which may hold a secret.
func digests(c *Config) (identity, indexes string) {
	var described []byte
	for _, ix := range c.Indexes {
		described = fmt.Appendf(described, "%q %d;", ix.Columns, ix.Match)
	}
	rows := fmt.Appendf(nil, "%q %q %d %t", c.Definition, c.Key, uint8(c.Normalize), c.Versioned)
	return fmt.Sprintf("%x", sha256.Sum256(rows)), fmt.Sprintf("%x", sha256.Sum256(described))
}

func (m *manifest) encode() ([]byte, error) {
	text, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	version := uint32(formatVersion)
	if m.Tally.Layered == 0 {
		version = withoutLayers
	}
	data := append(binary.LittleEndian.AppendUint32([]byte(manifestMagic), version), text...)
	return binary.LittleEndian.AppendUint32(data, crc32.Checksum(data, castagnoli)), nil
}

func decodeManifest(data []byte, path string) (*manifest, error) {
	rest, ok := bytes.CutPrefix(data, []byte(manifestMagic))
	if !ok || len(rest) < 4+checksumBytes {
		return nil, damaged(path, "it does not start as a table's manifest does")
	}
	if version := binary.LittleEndian.Uint32(rest); version > formatVersion {
		return nil, fmt.Errorf("%s has format %d, and this version of Garnish reads only up to %d; run a newer version, or use another state folder",
			path, version, formatVersion)
	}
	m := new(manifest)
	if !checksumMatches(data) || json.Unmarshal(rest[4:len(rest)-checksumBytes], m) != nil ||
		m.Mark < logStart || m.Tally.Entries < 0 || m.Tally.Entries > m.Mark {
		return nil, damaged(path, "it is not as it was written")
	}
	return m, nil
}
