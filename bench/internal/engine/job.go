package engine

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
)

// Job is a Java peer that cannot be trained without a broker or data. An archive of its classes shortens its start; the first run
// after a build is a rehearsal, which writes the archive as it ends.
type Job struct {
	class string
	build func() (project, error)
}

func (s *Set) job(ctx context.Context, cache, class, product, versionProperty string) *Job {
	return &Job{class, sync.OnceValues(func() (project, error) {
		p, err := buildProject(ctx, cache)
		if err == nil {
			s.Versions = append(s.Versions, p.version(product, versionProperty))
		}
		return p, err
	})}
}

// Rehearsed reports whether the job's next run may be measured.
func (j *Job) Rehearsed() (bool, error) {
	p, err := j.build()
	return err == nil && exists(j.archive(p)), err
}

// Command returns a command that runs the job with the JVM's options and its own arguments.
func (j *Job) Command(ctx context.Context, options, args []string) (*exec.Cmd, error) {
	p, err := j.build()
	if err != nil {
		return nil, err
	}
	sharing := "-XX:SharedArchiveFile="
	if !exists(j.archive(p)) {
		sharing = "-XX:ArchiveClassesAtExit="
	}
	main := []string{sharing + j.archive(p), "garnish.bench." + j.class}
	return exec.CommandContext(ctx, "java", slices.Concat(p.javaOptions(), options, main, args)...), nil
}

func (j *Job) archive(p project) string { return filepath.Join(p.dir, j.class+".jsa") }
