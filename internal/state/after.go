package state

// FirstKey returns the key that Keys yields first. The result is a copy.
func (sp *Space) FirstKey() (key []byte, ok bool) { return sp.keyFrom(sp.keyed.prefix) }

// KeyAfter returns the key that Keys yields after this one, which need not be there.
func (sp *Space) KeyAfter(last []byte) (key []byte, ok bool) {
	return sp.keyFrom(appendLimit(nil, sp.storedKey(last, nil)))
}

func (sp *Space) keyFrom(start []byte) (key []byte, ok bool) {
	prefix := len(sp.keyed.prefix)
	c := sp.keyed.scan(start, prefix)
	defer c.close()
	stored, _ := c.next()
	if stored == nil {
		return nil, false
	}
	key, _, ok = cutKeyed(nil, stored[prefix:])
	if !ok {
		sp.store.failDamaged(stored)
	}
	return key, ok
}
