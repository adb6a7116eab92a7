package replication

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pglogrepl"

	"example.com/garnish/connector"
	"example.com/garnish/internal/base/wait"
)

const plugin = "pgoutput"

// Slot is how a replication slot stands.
type Slot struct {
	Name      string
	Temporary bool
	// Process is the server's process that is using it, or 0.
	Process int
	// Lost says that the server has given up on it, and removed log that it needs.
	Lost bool
	// LagBytes is how much log follows what has been acknowledged, and RetainedBytes how
	// much the server keeps for the slot.
	LagBytes, RetainedBytes int64

	// Usable says that it decodes this database with pgoutput.
	Usable    bool
	Confirmed pglogrepl.LSN
}

// slotsQuery reads through JSON the columns that only newer servers have.
const slotsQuery = `SELECT json_build_object('Name', slot_name, 'Temporary', temporary, 'Process', active_pid,
		'Lost', wal_status = 'lost' OR to_jsonb(s)->>'conflicting' = 'true' OR to_jsonb(s)->>'invalidation_reason' IS NOT NULL,
		'LagBytes', greatest(log.ends - confirmed_flush_lsn, 0), 'RetainedBytes', greatest(log.ends - restart_lsn, 0),
		'Usable', plugin = '` + plugin + `' AND database = current_database(), 'Confirmed', confirmed_flush_lsn - '0/0')
	FROM pg_catalog.pg_replication_slots s, (SELECT ` + endOfLog + `) log(ends) ORDER BY slot_name`

func findSlots(ctx context.Context, db *session, wanted func(name string) bool) ([]Slot, error) {
	slots, err := ask[Slot](ctx, db, slotsQuery)
	return slices.DeleteFunc(slots, func(s Slot) bool { return !wanted(s.Name) }), err
}

// findSlot returns nil if there is none of the name.
func findSlot(ctx context.Context, db *session, name string) (*Slot, error) {
	slots, err := findSlots(ctx, db, func(other string) bool { return other == name })
	if err != nil || len(slots) == 0 {
		return nil, err
	}
	return &slots[0], nil
}

// findIdleSlot is findSlot for one that is to be used or dropped. The server takes a
// moment to notice that its last user has gone.
func findIdleSlot(ctx context.Context, db *session, name string) (*Slot, error) {
	const patience, pause = 2 * time.Second, 10 * time.Millisecond
	for began := time.Now(); ; {
		slot, err := findSlot(ctx, db, name)
		switch {
		case err != nil || slot == nil:
			return nil, err
		case slot.Process == 0 && !slot.Usable:
			return nil, fmt.Errorf("replication slot %s is of another database, or does not use %s; name another with sql.slot", name, plugin)
		case slot.Process == 0:
			return slot, nil
		case time.Since(began) > patience || !wait.For(ctx, pause):
			return nil, &connector.OutageError{Err: fmt.Errorf(
				"replication slot %s is in use by the server's process %d; stop the other run, or give each a slot of its own with sql.slot", name, slot.Process)}
		}
	}
}

// checkSlot fails unless a slot still has every change from an LSN on.
func checkSlot(name string, slot *Slot, from pglogrepl.LSN) error {
	switch {
	case slot == nil:
		return lost("replication slot %s no longer exists", name)
	case slot.Lost:
		return lost("the server has invalidated replication slot %s, as it does past max_slot_wal_keep_size", name)
	case slot.Confirmed > from:
		return lost("replication slot %s has moved on to %s, and the state is at %s", name, slot.Confirmed, from)
	case slot.Confirmed+pglogrepl.LSN(slot.LagBytes) < from:
		return lost("the server's log ends before %s, where the state is, as it does after a restore from a backup", from)
	}
	return nil
}

func dropSlot(ctx context.Context, db *session, name string) error {
	_, err := db.query(ctx, "SELECT pg_drop_replication_slot($1)", name)
	if codeOf(err) == codeNoSuchObject {
		return nil
	}
	return err
}

// tidy drops the slots of tables that the pipeline no longer has, and warns of others
// that only the user can judge. A failure costs only that.
func (s *Source) tidy(ctx context.Context, db *session, inUse string) {
	names := s.config.Slots
	slots, _ := findSlots(ctx, db, func(name string) bool {
		return belongsTo(name, familyOf(names.Own)) && name != inUse && !slices.Contains(names.All, name)
	})
	for _, slot := range slots {
		switch {
		case slot.Process != 0 || !slot.Usable:
		case names.isOfRemovedTable(slot.Name) && dropSlot(ctx, db, slot.Name) == nil:
			s.config.Log.Info(fmt.Sprintf("dropped replication slot %s, whose table the pipeline no longer has", slot.Name))
		default:
			s.config.Log.Warn(fmt.Sprintf("replication slot %s is idle, and the database keeps its log for it; if no other run of this pipeline needs it, remove it with garnish slots drop FILE %[1]s", slot.Name))
		}
	}
}
