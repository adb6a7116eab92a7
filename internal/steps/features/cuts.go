package features

import "example.com/garnish/internal/state"

const (
	maxCutBytes = 2 << 20
	// cutOverheadBytes covers a cut and its share of what leads to it.
	cutOverheadBytes = 256
	// allSeries stands for every series of a key.
	allSeries = -1
)

// cuts remembers the last cut of each fold of the keys that have trees. No result
// depends on what it holds, so when it is full it simply starts again.
type cuts struct {
	store     *state.Store
	byKey     map[string]*[][]cut // by series and fold
	sizeBytes int
	clear     func()
}

func newCuts(store *state.Store) *cuts {
	c := &cuts{store: store}
	c.clear = func() { c.byKey, c.sizeBytes = map[string]*[][]cut{}, 0 }
	c.clear()
	return c
}

// find returns a cut that covers nothing if there is none.
func (c *cuts) find(key []byte, series, fold int) *cut {
	if c.sizeBytes > maxCutBytes {
		c.clear()
	}
	ofKey := c.byKey[string(key)]
	if ofKey == nil {
		ofKey = new([][]cut)
		c.byKey[string(key)] = ofKey
		c.sizeBytes += len(key) + cutOverheadBytes
	}
	for len(*ofKey) <= series {
		*ofKey = append(*ofKey, nil)
	}
	ofSeries := &(*ofKey)[series]
	for len(*ofSeries) <= fold {
		*ofSeries = append(*ofSeries, cut{})
		c.sizeBytes += cutOverheadBytes
	}
	return &(*ofSeries)[fold]
}

// forget is called when a tree changes, which a rollback would do again.
func (c *cuts) forget(key []byte, series int) {
	c.store.OnRollback(c.clear)
	ofKey := c.byKey[string(key)]
	if ofKey == nil {
		return
	}
	for number, ofSeries := range *ofKey {
		if series == number || series == allSeries {
			for i := range ofSeries {
				ofSeries[i].after = bound{}
			}
		}
	}
}
