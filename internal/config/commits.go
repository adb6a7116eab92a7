package config

import "time"

const backlogCommitInterval = time.Second

// MaxCommitInterval returns how far apart commits may be behind a backlog. It is
// commit_interval if the pipeline sets that.
func MaxCommitInterval(p *Pipeline) time.Duration {
	if ofPipeline(p).defaultCommitInterval {
		return max(backlogCommitInterval, p.CommitInterval)
	}
	return p.CommitInterval
}

// noteDefaultCommitInterval comes before the defaults are filled in.
func (c *checker) noteDefaultCommitInterval() {
	if c.p.CommitInterval == 0 {
		editPipeline(c.p).defaultCommitInterval = true
	}
}
