package workload

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"example.com/garnish/bench/internal/broker"
	"example.com/garnish/bench/internal/contest"
	"example.com/garnish/bench/internal/dataset"
	"example.com/garnish/bench/internal/engine"
	"example.com/garnish/bench/internal/process"
)

const (
	topicTurnTimeout = 5 * time.Minute
	rehearsalEvents  = 1000
	// sealKey is the key of the events that a route's seal adds.
	sealKey = "seal"
)

// route is a job from topic to topic, as each engine runs it.
type route struct {
	Setup
	partitions int
	pipeline   func(topicJob) string
	peers      []topicPeer
	// messages, if set, makes the events in place of the data set.
	messages func(first, end int) dataset.Messages
	// seal, if set, follows the events so far with whatever makes every engine let them out.
	seal func(ctx context.Context, topic string, events int) error
	// await returns once the output has all that a filled input gives.
	await func(ctx context.Context, job topicJob, events int) error
}

// topicPeer is a program, and the arguments that follow those of every job.
type topicPeer struct {
	name      string
	program   *engine.Job
	arguments func(topicJob) []string
}

// topicJob is one run of one engine from topic to topic, exactly once.
type topicJob struct {
	id     string // names the consumer group and the transactions, and starts the job's own topics' names
	input  string
	commit time.Duration // of the peers; Garnish keeps its default
	stop   os.Signal
}

func (j topicJob) output() string { return j.id + "-out" }

// through is a topic for a peer that repartitions by hand.
func (j topicJob) through() string { return j.id + "-through" }

// launcher returns the command that runs a job.
type launcher func(topicJob) (*exec.Cmd, error)

// topicPlay is a workload's part of a turn. The job's input is an empty topic that it may fill or replace.
type topicPlay func(route, context.Context, *contest.Turn, topicJob, launcher) error

func (s Setup) topic(name string) string { return fmt.Sprintf("%s-%s", s.Data.Form, name) }

func publishNothing(context.Context, Setup) error { return nil }

func (r route) eventMessages(first, end int) dataset.Messages {
	if r.messages != nil {
		return r.messages(first, end)
	}
	return r.Data.EventMessages(first, end)
}

// fill writes the first events to a topic.
func (r route) fill(ctx context.Context, topic string, events int) error {
	if err := r.Broker.Produce(ctx, topic, r.eventMessages(0, events)); err != nil || r.seal == nil {
		return err
	}
	return r.seal(ctx, topic, events)
}

func (r route) contestants(ctx context.Context, commit time.Duration, play topicPlay) []contest.Contestant {
	turn := func(t *contest.Turn, stop os.Signal, launch launcher) error {
		return r.withJob(ctx, topicJob{commit: commit, stop: stop}, func(ctx context.Context, job topicJob) error {
			if err := play(r, ctx, t, job, launch); err != nil {
				return err
			}
			sum, err := r.Broker.Sum(ctx, job.output(), t.First)
			t.Deliver(sum)
			return err
		})
	}
	// Garnish is stopped cleanly, for its summary. The peers are spared the cost of that.
	contestants := []contest.Contestant{{Name: "garnish", Run: func(t *contest.Turn) error {
		err := turn(t, syscall.SIGTERM, func(job topicJob) (*exec.Cmd, error) {
			return r.garnish(t, r.pipeline(job), "--state", stateDir(t), "--quiet=false")
		})
		if err != nil {
			return err
		}
		return addWork(t)
	}}}
	for _, peer := range r.peers {
		contestants = append(contestants, contest.Contestant{Name: peer.name, Role: contest.Peer, Run: func(t *contest.Turn) error {
			launch := func(job topicJob) (*exec.Cmd, error) {
				return peer.program.Command(ctx, jvmOptions(t), append(r.jobArguments(t, job), peer.arguments(job)...))
			}
			if err := r.rehearse(ctx, t, peer.program, launch); err != nil {
				return fmt.Errorf("rehearsal: %w", err)
			}
			return turn(t, os.Kill, launch)
		}})
	}
	return contestants
}

// withJob gives a job a fresh name and topics, and deletes the topics afterwards.
func (r route) withJob(ctx context.Context, job topicJob, use func(context.Context, topicJob) error) error {
	job.id = fmt.Sprintf("job%d", time.Now().UnixMilli())
	job.input = job.id + "-in"
	limited, cancel := context.WithTimeoutCause(ctx, topicTurnTimeout, fmt.Errorf("not done within %v", topicTurnTimeout))
	defer cancel()
	topics := []string{job.input, job.output()}
	if len(r.peers) > 0 {
		topics = append(topics, job.through())
	}
	if err := r.Broker.Create(limited, "delete", r.partitions, topics...); err != nil {
		return err
	}
	return errors.Join(use(limited, job), r.Broker.Delete(ctx, job.id))
}

func (r route) rehearse(ctx context.Context, t *contest.Turn, program *engine.Job, launch launcher) error {
	if rehearsed, err := program.Rehearsed(); rehearsed || err != nil {
		return err
	}
	log.Print("archiving a peer's classes")
	return r.withJob(ctx, topicJob{commit: liveCommit}, func(ctx context.Context, job topicJob) error {
		cmd, err := launch(job)
		if err != nil {
			return err
		}
		if err := r.fill(ctx, job.input, rehearsalEvents); err != nil {
			return err
		}
		_, err = process.MeasureDuring(ctx, cmd, syscall.SIGTERM, func(ctx context.Context) error {
			return r.await(ctx, job, rehearsalEvents)
		})
		return errors.Join(err, os.RemoveAll(stateDir(t)))
	})
}

func (r route) jobArguments(t *contest.Turn, job topicJob) []string {
	commitMillis := strconv.FormatInt(job.commit.Milliseconds(), 10)
	return []string{broker.Address, job.id, job.input, job.output(), commitMillis, stateDir(t), string(r.Broker.Codec)}
}
