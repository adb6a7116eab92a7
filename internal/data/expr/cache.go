package expr

import "sync"

const mostCached = 1024 // more than there are zones

// cache remembers what is built from texts that may come from events, such as
// zones and patterns. When it is full it starts over.
type cache[T any] struct {
	build func(text string) (T, error)

	mutex sync.RWMutex
	built map[string]T
}

// get fails the run if text is wrong. It charges the same whether or not it has
// to build, so that no result depends on earlier events.
func (c *cache[T]) get(r *run, text []byte) (found T) {
	if !r.spend(len(text) * nodeWork) {
		return found
	}
	c.mutex.RLock()
	found, ok := c.built[string(text)]
	c.mutex.RUnlock()
	if ok {
		return found
	}
	found, err := c.build(string(text))
	if err != nil {
		r.fail(err)
		return found
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.built == nil || len(c.built) == mostCached {
		c.built = map[string]T{}
	}
	c.built[string(text)] = found
	return found
}
