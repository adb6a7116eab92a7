package redis

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	fencePrefix  = "garnish:delivered:"
	fenceVersion = 1
	// fenceLife outlasts any zombie, and spares the server the fences of pipelines that are gone.
	fenceLife = 7 * 24 * time.Hour
)

// fence is the last batch of a sender's that has been applied. It is stored as a hash.
type fence struct {
	Version  int   `redis:"version"`
	Sequence int64 `redis:"sequence"`
	Batch    int   `redis:"batch"`
}

// readFence returns the zero fence if there is none.
func readFence(ctx context.Context, tx *redis.Tx, key string) (f fence, err error) {
	err = tx.HGetAll(ctx, key).Scan(&f)
	return f, err
}

func (f fence) isBefore(other fence) bool {
	return f.Sequence < other.Sequence || f.Sequence == other.Sequence && f.Batch < other.Batch
}

func (f fence) queue(ctx context.Context, commands redis.Pipeliner, key string) {
	commands.HSet(ctx, key, f)
	commands.Expire(ctx, key, fenceLife)
}
