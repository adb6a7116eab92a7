package launch

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"time"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/file"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/table"
	"example.com/garnish/internal/table/catalog"
	"example.com/garnish/internal/table/load"
)

const defaultRefresh = 5 * time.Minute

// How often each kind of source is probed while a pipeline is live.
var (
	logCadence   = load.Cadence{Every: 10 * time.Millisecond}
	fileCadence  = load.Cadence{Every: 200 * time.Millisecond, Soonest: 20 * time.Millisecond}
	topicCadence = load.Cadence{Every: 3 * time.Second, Soonest: 5 * time.Millisecond, Pushed: true}
)

func remoteCadence(refresh time.Duration) load.Cadence {
	return load.Cadence{Every: cmp.Or(refresh, defaultRefresh), Soonest: time.Second, Costly: true}
}

// loadTables returns once every table is ready. Those that are asked on demand
// answer until lookups ends. Those that tasks load in shards are left nil.
func (e *Engine) loadTables(ctx, lookups context.Context, storage *storage, rejecter load.Rejecter) (load.Set, error) {
	return e.loadTablesBut(ctx, lookups, storage, rejecter, e.inShards)
}

func (e *Engine) loadTablesBut(ctx, lookups context.Context, storage *storage, rejecter load.Rejecter, elsewhere func(*config.Table) bool) (load.Set, error) {
	tables := make(load.Set, len(e.chain.Env.Tables))
	topics := &topicSources{engine: e}
	cacheBytes, wholeBytes, _ := e.shareTableMemory()
	budget := table.NewBudget(wholeBytes)
	defer e.onClose(tables.Close) // last, so that they close before their sources
	for i, use := range e.chain.Env.Tables {
		if elsewhere(use.Spec) {
			continue
		}
		cfg, err := e.feedConfig(use, topics, storage, budget)
		switch {
		case err != nil:
		case use.Spec.OnDemand != nil:
			tables[i], err = load.NewOnDemand(lookups, use, cfg.Source.(remote), cacheBytes, e.retry, cfg.Log)
		case use.Spec.Format == "mmdb":
			tables[i] = load.NewMaxMind(use, cfg.Source.(*file.Source), cfg.Cadence, cfg.Log)
		default:
			tables[i], err = e.newFeed(cfg, rejecter)
		}
		if err != nil {
			return nil, err
		}
	}
	e.monitor.showTables(tables)
	return tables, e.locateTableError(tables.Load(ctx, e.retry, e.shares.Loads(e.options.Workers)))
}

func (e *Engine) inShards(t *config.Table) bool { return t.Sharded && e.pipeline.Runner == "kafka" }

// A shardLoader loads one task's keys of the sharded table with an index. The
// name, which is unique among tasks, picks the folder for its rows, and must change
// if the keys that it owns do. The caller follows and closes the feed, as part of a
// load.Set. It is safe for concurrent use.
type shardLoader func(ctx context.Context, table int, name string, owns func(key []byte) bool, rejecter load.Rejecter) (*load.Feed, error)

func (e *Engine) newShardLoader(storage *storage) (shardLoader, error) {
	configs := make([]load.Config, len(e.chain.Env.Tables))
	topics := &topicSources{engine: e}
	_, _, shardBytes := e.shareTableMemory()
	budget := table.NewBudget(shardBytes)
	for i, use := range e.chain.Env.Tables {
		if !e.inShards(use.Spec) {
			continue
		}
		var err error
		configs[i], err = e.feedConfig(use, topics, storage, budget)
		if err != nil {
			return nil, err
		}
	}
	return func(ctx context.Context, table int, name string, owns func(key []byte) bool, rejecter load.Rejecter) (*load.Feed, error) {
		cfg := configs[table]
		if cfg.Use.Spec.File != "" {
			cfg.Source = e.openFile(cfg.Use.Spec.Source, true)
		}
		cfg.Owns, cfg.Storage.Dir = owns, filepath.Join(cfg.Storage.Dir, "shard-"+folderName(name))
		f, err := e.newFeed(cfg, rejecter)
		if err != nil {
			return nil, err
		}
		shard := load.Set{f}
		if err := shard.Load(ctx, e.retry, 1); err != nil {
			return nil, errors.Join(e.locateTableError(err), shard.Close())
		}
		return f, nil
	}, nil
}

func (e *Engine) newFeed(cfg load.Config, rejecter load.Rejecter) (*load.Feed, error) {
	if t := cfg.Use.Spec; !t.Follow && t.Topic == "" {
		return load.NewSnapshot(cfg)
	}
	if e.chain.ErrorOutput < 0 {
		rejecter = nil
	}
	return load.NewLog(cfg, rejecter)
}

func (e *Engine) feedConfig(use *catalog.TableUse, topics *topicSources, storage *storage, budget *table.Budget) (load.Config, error) {
	src, cadence, err := e.tableSource(use.Spec, topics)
	if err != nil {
		return load.Config{}, config.Problems{config.Problemf(e.pipeline, "tables."+use.Spec.Name, "%v", err)}
	}
	return load.Config{
		Use: use, Source: src, Cadence: cadence, Storage: e.tableStorage(use, storage, budget),
		Workers: e.options.Workers, ChunkBytes: e.options.ChunkBytes, Log: e.options.Log, Warner: e.chain.Env.Warner,
	}, nil
}

func (e *Engine) tableSource(t *config.Table, topics *topicSources) (source.Source, load.Cadence, error) {
	switch {
	case t.Topic != "":
		src, err := topics.whole(t.Source)
		return src, topicCadence, err
	case t.Follow:
		return e.openFile(t.Source, true), logCadence, nil
	case t.File != "":
		return e.openFile(t.Source, true), fileCadence, nil
	}
	var key []string
	if t.OnDemand != nil {
		key = t.Key
	}
	src, err := e.openRemote("table "+t.Name, t.Source, key, true)
	return src, remoteCadence(t.Refresh), err
}

// shareTableMemory gives a quarter of the tables' memory to caches, if there are
// any, and splits the rest between whole tables and shards by their number.
func (e *Engine) shareTableMemory() (perCache, whole, shards int64) {
	var caches, sharded, stored int64
	for i, t := range e.pipeline.Tables {
		if t.OnDemand != nil {
			caches++
		} else if stored++; e.inShards(&e.pipeline.Tables[i]) {
			sharded++
		}
	}
	if caches > 0 {
		perCache = e.shares.Tables / 4 / caches
	}
	rest := e.shares.Tables - perCache*caches
	shards = rest / max(stored, 1) * sharded
	return perCache, rest - shards, shards
}

func (e *Engine) tableStorage(use *catalog.TableUse, storage *storage, budget *table.Budget) table.Config {
	return table.Config{
		Budget: budget, Dir: storage.tableDir(use.Spec.Name), Definition: e.definition(use.Spec),
		Keep: storage.durable && e.live && use.Spec.File != standardStream,
	}
}

// locateTableError turns a fault in a table's settings into a problem at them.
func (e *Engine) locateTableError(err error) error {
	failed, ok := errors.AsType[*load.TableError](err)
	if setting, wrong := errors.AsType[*config.SettingError](err); ok && wrong {
		return config.Problems{config.Problemf(e.pipeline, "tables."+failed.Table+"."+setting.Setting, "%v", setting.Err)}
	}
	return err
}
