// Package engine builds or fetches the programs under test, each on first use.
package engine

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"example.com/garnish/bench/internal/process"
)

// Program returns a command that runs an engine with the arguments.
type Program func(args ...string) (*exec.Cmd, error)

// Set is the engines of one run.
type Set struct {
	Garnish Program
	DuckDB  Program
	Expr    Program
	Flink   Program // its arguments are the JVM's: options, then a job's class and arguments

	FlinkJoin, FlinkFeatures     *Job
	StreamsJoin, StreamsFeatures *Job
	FlinkSQL                     *Job

	// Versions names each engine that has been used, perhaps more than once.
	Versions []string
}

// installation is a ready engine.
type installation struct {
	command []string
	version string
}

// NewSet keeps the peers in the user's cache directory and builds Garnish into binDir. Commands are
// killed when the context ends.
func NewSet(ctx context.Context, binDir string) (*Set, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	cache = filepath.Join(cache, "garnish-bench")
	s := new(Set)
	s.Garnish = s.program(ctx, buildGarnish, binDir)
	s.Expr = s.program(ctx, buildExpr, binDir)
	s.DuckDB = s.program(ctx, fetchDuckDB, cache)
	s.Flink = s.program(ctx, buildFlink, cache)
	s.FlinkJoin = s.job(ctx, cache, "TopicJoin", "Flink", "flink.version")
	s.FlinkFeatures = s.job(ctx, cache, "TopicFeatures", "Flink", "flink.version")
	s.StreamsJoin = s.job(ctx, cache, "StreamsJoin", "Kafka Streams", "kafka.version")
	s.StreamsFeatures = s.job(ctx, cache, "StreamsFeatures", "Kafka Streams", "kafka.version")
	s.FlinkSQL = s.job(ctx, cache, "Sql", "Flink", "flink.version")
	return s, nil
}

func (s *Set) program(ctx context.Context, install func(context.Context, string) (installation, error), dir string) Program {
	installOnce := sync.OnceValues(func() ([]string, error) {
		installed, err := install(ctx, dir)
		s.Versions = append(s.Versions, installed.version)
		return installed.command, err
	})
	return func(args ...string) (*exec.Cmd, error) {
		command, err := installOnce()
		if err != nil {
			return nil, err
		}
		cmd := exec.CommandContext(ctx, command[0], command[1:]...)
		cmd.Args = append(cmd.Args, args...)
		return cmd, nil
	}
}

// buildGarnish builds the parent module; the working directory is that of this one.
func buildGarnish(ctx context.Context, dir string) (installation, error) {
	binary := filepath.Join(dir, "garnish")
	build := exec.CommandContext(ctx, "go", "build", "-C", "..", "-o", binary, "bench/profiled/main.go")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if _, err := process.Output(build); err != nil {
		return installation{}, err
	}
	commit, err := process.Output(exec.CommandContext(ctx, "git", "describe", "--always", "--dirty"))
	if err != nil {
		commit = "of an unknown commit"
	}
	return installation{[]string{binary}, fmt.Sprintf("Garnish %s (%s)", commit, runtime.Version())}, nil
}

func buildExpr(ctx context.Context, dir string) (installation, error) {
	binary := filepath.Join(dir, "exprpeer")
	if _, err := process.Output(exec.CommandContext(ctx, "go", "build", "-o", binary, "./exprpeer")); err != nil {
		return installation{}, err
	}
	version, err := process.Output(exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Version}}", "github.com/expr-lang/expr"))
	return installation{[]string{binary}, "expr " + version}, err
}

func fetchDuckDB(ctx context.Context, cache string) (installation, error) {
	const version = "1.5.1"
	prefix := filepath.Join(cache, "duckdb-"+version)
	binary, err := exec.LookPath("duckdb")
	if err != nil {
		binary, err = exec.LookPath(filepath.Join(prefix, "bin", "duckdb"))
	}
	if err != nil {
		log.Print("fetching DuckDB")
		if _, err := process.Output(exec.CommandContext(ctx, "micromamba", "create", "--yes", "--prefix", prefix,
			"--override-channels", "--channel", "conda-forge", "duckdb-cli="+version)); err != nil {
			return installation{}, fmt.Errorf("put duckdb or micromamba on the PATH: %w", err)
		}
		binary = filepath.Join(prefix, "bin", "duckdb")
	}
	banner, err := process.Output(exec.CommandContext(ctx, binary, "--version"))
	found, _, _ := strings.Cut(banner, " ")
	return installation{[]string{binary, "-bail", "-init", os.DevNull}, "DuckDB " + strings.TrimPrefix(found, "v")}, err
}
