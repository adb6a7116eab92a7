package connectors

import (
	"cmp"
	"path/filepath"
	"time"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/custom"
	"example.com/garnish/internal/connect/replication"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/table/load"
)

// snapshotsFolder is where, in a state folder, inputs keep snapshots until they have read them.
const snapshotsFolder = "snapshots"

var replicationCadence = load.Cadence{Every: 100 * time.Millisecond, Soonest: 10 * time.Millisecond}

// replicationKind is a PostgreSQL table that is followed.
type replicationKind struct{}

func (replicationKind) reads(src *config.Source) bool { return config.Replicates(src) }

func (replicationKind) traits(*config.Source) Traits {
	return Traits{Kind: "sql", Log: true, Cadence: replicationCadence}
}

func (replicationKind) identity(src *config.Source, dir string) Identity {
	return sqlKind{}.identity(src, dir)
}

func (replicationKind) open(o *Opener, r request) (source.Source, error) {
	stateDir, err := filepath.Abs(o.StateDir)
	if err != nil {
		return nil, err
	}
	settings := replication.Config{
		URL: r.SQL.URL, Table: r.SQL.Table, Publication: r.SQL.Publication, Mode: o.replicationMode(), Log: o.Log,
		Events: r.role == asInput, Time: r.Time, Dir: filepath.Join(stateDir, snapshotsFolder),
	}
	note := func(is role, name string, src *config.Source, defaultSlot string) {
		if !config.Replicates(src) {
			return
		}
		slot := cmp.Or(src.SQL.Slot, defaultSlot)
		settings.Slots.All = append(settings.Slots.All, slot)
		if is == r.role && name == r.name {
			settings.Slots.Own = slot
			settings.Slots.Named = src.SQL.Slot != ""
		}
	}
	p := o.Pipeline
	for _, in := range p.Inputs {
		note(asInput, in.Name, &in.Source, replication.SlotOfInput(p.Name, in.Name, stateDir))
	}
	for _, t := range p.Tables {
		note(asTable, t.Name, &t.Source, replication.SlotOfTable(p.Name, t.Name, stateDir))
		if r.role == asTable && t.Name == r.name {
			settings.PrimaryKey = t.PrimaryKey
			settings.NeedsKey = len(t.Key) == 0
		}
	}
	if settings.NeedsKey {
		settings.KeyParts = keyParts(p, r.name)
	}
	followed, err := replication.New(settings)
	if err != nil {
		return nil, err
	}
	o.Cleanup.Push(followed.Close)
	if o.Replicating != nil {
		o.Replicating(r.name, followed)
	}
	return o.adapt(r, custom.Connector{
		Name: "sql", Source: followed, Poll: replication.PollInterval, TablesAcknowledge: settings.Mode == replication.Durable,
	}), nil
}

// keyParts returns the number of fields by which each exact join seeks a table's key.
func keyParts(p *config.Pipeline, table string) (counts []int) {
	for _, step := range p.Steps {
		join := step.Join
		if join != nil && join.Table == table && join.Match == "exact" && len(join.Column) == 0 && join.Each == "" {
			counts = append(counts, len(join.Key))
		}
	}
	return counts
}

// replicationMode makes a durable slot only where a later run is sure to come back for it.
// The Kafka runner's instances come and go, and their disks with them.
func (o *Opener) replicationMode() replication.Mode {
	switch {
	case !config.Live(o.Pipeline):
		return replication.Once
	case o.Trial:
		return replication.Trial
	case o.StateDir == "" || o.Pipeline.Runner == "kafka":
		return replication.Temporary
	}
	return replication.Durable
}
