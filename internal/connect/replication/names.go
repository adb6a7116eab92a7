package replication

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// What Garnish makes in a database is named after a family: a pipeline, or a slot that the
// user has named. Positions hold these names, so they must never be made in another way.
//
//	FAMILY                           garnish_PIPELINE_HASH
//	FAMILY_{i|t}_SOURCE_HASH_STATE   the durable slot of an input or a table
//	FAMILY_tmp_RANDOM                a temporary slot
//	FAMILY_OID                       the publication of a table
var (
	slotName  = regexp.MustCompile(`^[a-z0-9_]{1,63}$`)
	ofFamily  = regexp.MustCompile(`^garnish_[a-z0-9]{0,16}_[0-9a-f]{6}_`)
	illegible = regexp.MustCompile(`[^a-z0-9]`)
)

// Family returns what the names of a pipeline's slots and publications start with.
func Family(pipeline string) string { return "garnish_" + abridge(pipeline, 16) }

func familyOf(slot string) string {
	if prefix := ofFamily.FindString(slot); prefix != "" {
		return strings.TrimSuffix(prefix, "_")
	}
	return Family(slot)
}

func belongsTo(name, family string) bool { return strings.HasPrefix(name, family+"_") }

// SlotOfInput returns the name of an input's slot, given the absolute path of the state.
// It needs nothing that is stored, so a run that has lost its state finds the slot again.
func SlotOfInput(pipeline, input, stateDir string) string {
	return slotOf(pipeline, "i", input, stateDir)
}

// SlotOfTable is SlotOfInput for a table.
func SlotOfTable(pipeline, table, stateDir string) string {
	return slotOf(pipeline, "t", table, stateDir)
}

func slotOf(pipeline, role, source, stateDir string) string {
	return fmt.Sprintf("%s_%s_%s_%s", Family(pipeline), role, abridge(source, 12), digest(stateDir)[:8])
}

func abridge(name string, length int) string {
	legible := illegible.ReplaceAllString(strings.ToLower(name), "")
	return legible[:min(len(legible), length)] + "_" + digest(name)[:6]
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// Slots are the names of a pipeline's durable slots.
type Slots struct {
	// Own is the source's. Unless the user has Named it, one that its position names comes first.
	Own   string
	Named bool
	// All has those of every source.
	All []string
}

// isOfRemovedTable reports whether a slot was made, with the same state folder, for a table
// that the pipeline no longer has. That table's rows are gone, so nothing can resume from it.
func (s Slots) isOfRemovedTable(slot string) bool {
	state := s.Own[strings.LastIndexByte(s.Own, '_')+1:]
	return belongsTo(slot, familyOf(s.Own)+"_t") && strings.HasSuffix(slot, "_"+state) && !slices.Contains(s.All, slot)
}
