package file

import (
	"bufio"
	"io"
	"runtime"
	"time"

	"example.com/garnish/internal/base/compressed"
)

// A compressed output is a run of members, each of which can be read once it is there.
// A mark lies between two, so a file that is cut back to one is whole.

const (
	memberBytes = 1 << 20
	// maxPackers bounds the memory of the members that are being compressed at once.
	maxPackers = 16
	// packDelay is the longest that bytes wait for more to share their member.
	packDelay = time.Second
)

// packer compresses what is written to it on all cores. Its methods are called one at a time.
type packer struct {
	format  compressed.Format
	pending []byte        // for the next member
	members []chan []byte // that are being compressed, in order
	length  int64         // of the output, without either
	timer   *time.Timer   // nil unless it is to drain them
}

// write passes on to w the members that there is no more room for.
func (p *packer) write(w io.Writer, content []byte) error {
	p.pending = append(p.pending, content...)
	if len(p.pending) < memberBytes {
		return nil
	}
	p.pack()
	return p.emit(w, min(runtime.GOMAXPROCS(0), maxPackers))
}

func (p *packer) holdsBytes() bool { return len(p.pending) > 0 || len(p.members) > 0 }

func (p *packer) drain(w io.Writer) error {
	if len(p.pending) > 0 {
		p.pack()
	}
	return p.emit(w, 0)
}

func (p *packer) pack() {
	content, member := p.pending, make(chan []byte, 1)
	p.pending = make([]byte, 0, len(content))
	p.members = append(p.members, member)
	go func() { member <- p.format.AppendMember(nil, content) }()
}

// emit writes members until only a few are left.
func (p *packer) emit(w io.Writer, left int) error {
	for len(p.members) > left {
		member := <-p.members[0]
		p.members = p.members[1:]
		if _, err := w.Write(member); err != nil {
			return err
		}
		p.length += int64(len(member))
	}
	return nil
}

// compress makes a sink, to which nothing has been written, compress.
func (s *Sink) compress(format compressed.Format) {
	if format != compressed.None {
		s.packer = &packer{format: format}
	}
}

// packed returns fixed text as the output has it. That is the same in every version of Garnish, since it is looked for again.
func (s *Sink) packed(text string) string {
	if s.packer == nil {
		return text
	}
	return s.packer.format.Stored(text)
}

// drainSoon sees to it that readers get the last bytes of a run that has gone quiet. The caller is flushing.
func (s *Sink) drainSoon() {
	if s.packer.timer == nil && s.packer.holdsBytes() {
		s.packer.timer = time.AfterFunc(packDelay, func() { _, _ = s.drain() }) // the next call fails too
	}
}

// drain writes all that has been flushed, and returns the length of the output.
func (s *Sink) drain() (length int64, err error) {
	s.flushing.Lock()
	defer s.flushing.Unlock()
	if s.packer.timer != nil {
		s.packer.timer.Stop()
		s.packer.timer = nil
	}
	if !s.packer.holdsBytes() || s.fault.Load() != nil {
		return s.packer.length, s.failure()
	}
	err = s.packer.drain(s.w)
	if err == nil {
		err = s.endForNow()
	}
	if err != nil {
		return 0, s.fail(err)
	}
	return s.packer.length, nil
}

// lastPacked decompresses the file from an offset on, and returns the last byte, or 0 if there is none.
func (s *Sink) lastPacked(offset int64) (last byte, whole bool) {
	packed := bufio.NewReader(io.NewSectionReader(s.regular, offset, 1<<62))
	if _, err := packed.Peek(1); err != nil {
		return 0, true
	}
	content, _ := compressed.NewReader(packed) // it is nil after an error too
	if content == nil {
		return 0, false
	}
	defer content.Close()
	var end lastByte
	_, err := io.Copy(&end, content)
	return byte(end), err == nil
}

type lastByte byte

func (b *lastByte) Write(p []byte) (int, error) {
	if len(p) > 0 {
		*b = lastByte(p[len(p)-1])
	}
	return len(p), nil
}
