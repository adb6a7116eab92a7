package connectors

import (
	"context"
	"fmt"

	"example.com/garnish/connector"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/redis"
	"example.com/garnish/internal/data/source"
)

// redisKind is the keys of a Redis server.
type redisKind struct{}

func (redisKind) reads(src *config.Source) bool  { return src.Redis != nil }
func (redisKind) writes(out *config.Output) bool { return out.Redis != nil }

func (redisKind) traits(*config.Source) Traits { return Traits{Kind: "redis", Remote: true} }

func (redisKind) identity(src *config.Source, dir string) Identity {
	return Identity{URL: identityOfURL(src.Redis.URL, dir), Query: src.Redis.Key}
}

func (redisKind) open(_ *Opener, r request) (source.Source, error) {
	return nil, fmt.Errorf("%s: redis can only be asked for one key at a time", r.title())
}

func (redisKind) openFetcher(o *Opener, t *config.Table) (connector.Fetcher, error) {
	fetcher, err := redis.NewFetcher(*t.Redis, t.Key)
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", t.Name, err)
	}
	o.Cleanup.Push(fetcher.Close)
	return fetcher, nil
}

func (redisKind) outputTraits(*config.Output) OutputTraits {
	return OutputTraits{Kind: "redis", Deletes: true}
}

func (redisKind) prepare(_ context.Context, o *Opener, outputs *Outputs, number int) error {
	settings := &o.Pipeline.Outputs[number]
	keys, err := redis.NewDestination(*settings.Redis)
	if err != nil {
		return fmt.Errorf("output %s: %w", settings.Name, err)
	}
	entry := &outputs.All[number]
	entry.Destination = keys
	entry.Identity = identityOfURL(settings.Redis.URL, config.Dir(o.Pipeline))
	return nil
}
