package local

// background is work on another goroutine. The nil value is work that has succeeded.
type background struct {
	done chan struct{}
	err  error
}

func inBackground(work func() error) *background {
	b := &background{done: make(chan struct{})}
	go func() {
		defer close(b.done)
		b.err = work()
	}()
	return b
}

func (b *background) wait() error {
	if b == nil {
		return nil
	}
	<-b.done
	return b.err
}
