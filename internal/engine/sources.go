package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"example.com/garnish/internal/connect/file"
	"example.com/garnish/internal/connect/http"
	"example.com/garnish/internal/connect/sql"
	"example.com/garnish/internal/feed"
	"example.com/garnish/internal/runner/local"
	"example.com/garnish/internal/source"
	"example.com/garnish/internal/spec"
	"example.com/garnish/internal/step"
	"example.com/garnish/internal/table"
)

const (
	standardStream = "-"
	defaultRefresh = 5 * time.Minute
)

// How often each kind of source is probed while a pipeline is live.
var (
	logCadence  = feed.Cadence{Every: 10 * time.Millisecond}
	fileCadence = feed.Cadence{Every: 200 * time.Millisecond, Soonest: 20 * time.Millisecond}
)

func remoteCadence(refresh time.Duration) feed.Cadence {
	return feed.Cadence{Every: cmp.Or(refresh, defaultRefresh), Soonest: time.Second, Costly: true}
}

// remote is a source at the other end of a connection.
type remote interface {
	source.Source
	source.Fetcher
}

// openRemote takes the key of a table that is asked on demand, or nil.
func (e *Engine) openRemote(name string, src spec.Source, key []string, whole bool) (remote, error) {
	if src.SQL != nil {
		database, err := sql.New(name, *src.SQL, key)
		if err == nil {
			e.onClose(database.Close)
		}
		return database, err
	}
	server, err := http.New(name, src, key, whole)
	if err == nil {
		e.onClose(server.Close)
	}
	return server, err
}

func (e *Engine) openFile(src spec.Source, whole bool) *file.Source {
	src.Follow = src.Follow && e.live
	return file.NewSource(src, file.Options{Whole: whole, Stdin: e.options.Stdin})
}

func (e *Engine) openInputs() ([]local.Input, error) {
	inputs := make([]local.Input, len(e.inputs))
	for i, settings := range e.pipeline.Inputs {
		piped := settings.File == standardStream
		in := local.Input{Partition: e.inputs[i], Bounded: e.options.UntilEnd && !piped, Unrepeatable: piped, Remote: settings.File == ""}
		in.Identity = e.definition(&spec.Table{Source: settings.Source})
		var err error
		if !in.Remote {
			in.Source = e.openFile(settings.Source, false)
		} else if in.Source, err = e.openRemote("input "+settings.Name, settings.Source, nil, false); err != nil {
			return nil, spec.Problems{spec.Problemf(e.pipeline, "inputs."+settings.Name, "%v", err)}
		}
		if inputs[i] = in; e.trial {
			inputs[i] = sampled(in)
		}
	}
	return inputs, nil
}

// loadTables returns once every table is ready. Those that are asked on demand
// answer until lookups ends.
func (e *Engine) loadTables(ctx, lookups context.Context, storage *storage, rejecter feed.Rejecter) (feed.Set, error) {
	if e.chain.ErrorOutput < 0 {
		rejecter = nil
	}
	var tables feed.Set
	e.onClose(func() error { return tables.Close() })
	cacheBytes, budget := e.shareTableMemory()
	for _, use := range e.chain.Env.Tables {
		var f *feed.Feed
		src, cadence, err := e.tableSource(use.Spec)
		if err != nil {
			return nil, spec.Problems{spec.Problemf(e.pipeline, "tables."+use.Spec.Name, "%v", err)}
		}
		cfg := feed.Config{
			Use: use, Source: src, Cadence: cadence, Storage: e.tableStorage(use, storage, budget),
			Workers: e.options.Workers, ChunkBytes: e.options.ChunkBytes, Log: e.options.Log, Warner: e.chain.Env.Warner,
		}
		switch {
		case use.Spec.OnDemand != nil:
			f, err = feed.NewOnDemand(lookups, use, src.(remote), cacheBytes, cfg.Log)
		case use.Spec.Format == "mmdb":
			f = feed.NewMaxMind(use, src.(*file.Source), cadence, cfg.Log)
		case use.Spec.Follow:
			f, err = feed.NewLog(cfg, rejecter)
		default:
			f, err = feed.NewSnapshot(cfg)
		}
		if err != nil {
			return nil, err
		}
		tables = append(tables, f)
	}
	return tables, e.locateTableError(tables.Load(ctx))
}

func (e *Engine) tableSource(t *spec.Table) (source.Source, feed.Cadence, error) {
	switch {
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

// shareTableMemory gives a quarter of the tables' memory to caches, if there are any.
func (e *Engine) shareTableMemory() (perCache int64, stored *table.Budget) {
	var caches int64
	for _, t := range e.pipeline.Tables {
		if t.OnDemand != nil {
			caches++
		}
	}
	if caches > 0 {
		perCache = e.shares.Tables / 4 / caches
	}
	return perCache, table.NewBudget(e.shares.Tables - perCache*caches)
}

func (e *Engine) tableStorage(use *step.TableUse, storage *storage, budget *table.Budget) table.Config {
	return table.Config{
		Budget: budget, Dir: storage.tableDir(use.Spec.Name), Definition: e.definition(use.Spec),
		Keep: storage.durable && e.live && use.Spec.File != standardStream,
	}
}

// locateTableError turns a fault in a table's settings into a problem at them.
func (e *Engine) locateTableError(err error) error {
	failed, ok := errors.AsType[*feed.TableError](err)
	if setting, wrong := errors.AsType[*step.SettingError](err); ok && wrong {
		return spec.Problems{spec.Problemf(e.pipeline, "tables."+failed.Table+"."+setting.Setting, "%v", setting.Err)}
	}
	return err
}
