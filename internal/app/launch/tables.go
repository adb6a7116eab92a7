package launch

import (
	"context"
	"errors"
	"path/filepath"

	"example.com/garnish/internal/app/connectors"
	"example.com/garnish/internal/app/storage"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/table"
	"example.com/garnish/internal/table/catalog"
	"example.com/garnish/internal/table/load"
)

// tableLoader opens and loads the tables of one attempt.
type tableLoader struct {
	job     *Job
	storage *storage.Storage
	opener  *connectors.Opener
}

func (j *Job) newTableLoader(s *storage.Storage) *tableLoader {
	return &tableLoader{job: j, storage: s, opener: j.newOpener()}
}

func (j *Job) inShards(t *config.Table) bool { return t.Sharded && j.plan.OnKafka() }

// loadWhole is load for every table that tasks do not load in shards.
func (l *tableLoader) loadWhole(ctx, lookups context.Context, rejecter load.Rejecter) (load.Set, error) {
	loaded := &l.job.tableMemory.loaded
	loaded.Store(false)
	defer loaded.Store(true)
	return l.load(ctx, lookups, rejecter, func(t *config.Table) bool { return !l.job.inShards(t) })
}

// load returns once the wanted tables are ready, and leaves the others nil. Those
// that are asked on demand answer until lookups ends.
func (l *tableLoader) load(ctx, lookups context.Context, rejecter load.Rejecter, wanted func(*config.Table) bool) (_ load.Set, err error) {
	j := l.job
	tables := make(load.Set, len(j.plan.Chain.Env.Tables))
	defer j.closers.Push(tables.Close) // last, so that they close before their sources
	for i, use := range j.plan.Chain.Env.Tables {
		switch {
		case !wanted(use.Spec):
		case use.Spec.OnDemand != nil:
			tables[i], err = l.openOnDemand(lookups, use)
		default:
			tables[i], err = l.openWhole(use, rejecter)
		}
		if err != nil {
			return nil, err
		}
	}
	j.recorder.ShowTables(tables)
	return tables, l.locate(tables.Load(ctx, j.retry, j.shares.Loads(j.options.Workers)))
}

func (l *tableLoader) openOnDemand(lookups context.Context, use *catalog.TableUse) (*load.Feed, error) {
	p := l.job.plan
	fetcher, err := l.opener.Fetcher(use.Spec)
	if err != nil {
		return nil, p.Problemf("tables."+use.Spec.Name, "%v", err)
	}
	return load.NewOnDemand(lookups, use, fetcher, l.job.tableMemory.cacheBytes, l.job.retry, p.Log)
}

func (l *tableLoader) openWhole(use *catalog.TableUse, rejecter load.Rejecter) (*load.Feed, error) {
	cfg, err := l.configOf(use, l.job.tableMemory.whole)
	if err != nil {
		return nil, err
	}
	if use.Spec.Format == "mmdb" {
		return load.NewMaxMind(use, cfg.Source.(load.Files), cfg.Cadence, cfg.Log), nil
	}
	return l.newFeed(cfg, rejecter)
}

// A shardLoader loads one task's keys of the sharded table with an index. The
// name, which is unique among tasks, picks the folder for its rows, and must change
// if the keys that it owns do. The caller follows and closes the feed, as part of a
// load.Set. It is safe for concurrent use.
type shardLoader func(ctx context.Context, table int, name string, owns func(key []byte) bool, rejecter load.Rejecter) (*load.Feed, error)

func shardFolder(name string) string { return "shard-" + storage.FolderName(name) }

func (l *tableLoader) newShardLoader() (_ shardLoader, err error) {
	uses := l.job.plan.Chain.Env.Tables
	configs := make([]load.Config, len(uses))
	for i, use := range uses {
		if !l.job.inShards(use.Spec) {
			continue
		}
		configs[i], err = l.configOf(use, l.job.tableMemory.shards)
		if err != nil {
			return nil, err
		}
	}
	return func(ctx context.Context, table int, name string, owns func(key []byte) bool, rejecter load.Rejecter) (*load.Feed, error) {
		cfg := configs[table]
		cfg.Source = l.opener.ForShard(cfg.Use.Spec, cfg.Source)
		cfg.Owns = owns
		cfg.Storage.Dir = filepath.Join(cfg.Storage.Dir, shardFolder(name))
		f, err := l.newFeed(cfg, rejecter)
		if err != nil {
			return nil, err
		}
		shard := load.Set{f}
		if err := shard.Load(ctx, l.job.retry, 1); err != nil {
			return nil, errors.Join(l.locate(err), shard.Close())
		}
		return f, nil
	}, nil
}

func (l *tableLoader) newFeed(cfg load.Config, rejecter load.Rejecter) (*load.Feed, error) {
	if !connectors.TraitsOf(&cfg.Use.Spec.Source).Log {
		return load.NewSnapshot(cfg)
	}
	if l.job.plan.Chain.ErrorOutput < 0 {
		rejecter = nil
	}
	return load.NewLog(cfg, rejecter)
}

func (l *tableLoader) configOf(use *catalog.TableUse, budget *table.Budget) (load.Config, error) {
	p := l.job.plan
	src, err := l.opener.Table(use.Spec)
	if err != nil {
		return load.Config{}, p.Problemf("tables."+use.Spec.Name, "%v", err)
	}
	rows := table.Config{
		Budget: budget, Dir: storage.TableDir(l.storage.Dir, use.Spec.Name), Definition: p.Definition(use.Spec),
		Keep: l.storage.Durable && p.Live && !connectors.TraitsOf(&use.Spec.Source).Unrepeatable,
	}
	return load.Config{
		Use: use, Source: src, Cadence: connectors.CadenceOf(use.Spec), Storage: rows, Turns: l.job.tableMemory.turns,
		Workers: l.job.options.Workers, ChunkBytes: l.job.options.ChunkBytes, Log: p.Log, Warner: p.Chain.Env.Warner,
	}, nil
}

// locate turns a fault in a table's settings into a problem at them.
func (l *tableLoader) locate(err error) error {
	failed, ofTable := errors.AsType[*load.TableError](err)
	setting, ofSetting := errors.AsType[*config.SettingError](err)
	if ofTable && ofSetting {
		return l.job.plan.Problemf("tables."+failed.Table+"."+setting.Setting, "%v", setting.Err)
	}
	return err
}
