package engine

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"example.com/garnish/bench/flink"
	"example.com/garnish/bench/internal/process"
)

// project is the Maven project, built once for each state of its source and each JVM.
type project struct {
	dir    string
	jvm    string
	source []byte
}

func buildProject(ctx context.Context, cache string) (project, error) {
	banner, err := process.Output(exec.CommandContext(ctx, "java", "--version"))
	if err != nil {
		return project{}, fmt.Errorf("the Java peers need Java 17 or later: %w", err)
	}
	source, err := flinkSource()
	if err != nil {
		return project{}, err
	}
	digest := sha256.Sum256(append(source, banner...))
	jvm, _, _ := strings.Cut(banner, "\n")
	p := project{filepath.Join(cache, fmt.Sprintf("flink-%x", digest[:6])), jvm, source}
	stamp := filepath.Join(p.dir, "built")
	if exists(stamp) {
		return p, nil
	}
	log.Print("building the Java peers")
	if err := packageFlink(ctx, p.dir); err != nil {
		return project{}, err
	}
	return p, os.WriteFile(stamp, nil, 0o644)
}

func (p project) javaOptions() []string {
	return []string{
		"-XX:+UseParallelGC", "-XX:+UseTransparentHugePages",
		"--add-opens=java.base/java.lang=ALL-UNNAMED", "--add-opens=java.base/java.util=ALL-UNNAMED",
		"-cp", filepath.Join(p.dir, "target", "jobs.jar") + ":" + filepath.Join(p.dir, "target", "dependency", "*"),
	}
}

// version names a product whose version is in a property of the project.
func (p project) version(product, property string) string {
	number := regexp.MustCompile("<" + property + ">(.*?)<").FindSubmatch(p.source)[1]
	return fmt.Sprintf("%s %s (%s)", product, number, p.jvm)
}

// buildFlink builds the jobs, and an archive of their classes that shortens the JVM's start.
func buildFlink(ctx context.Context, cache string) (installation, error) {
	p, err := buildProject(ctx, cache)
	if err != nil {
		return installation{}, err
	}
	archive := filepath.Join(p.dir, "classes.jsa")
	if !exists(archive) {
		train := append(p.javaOptions(), "-XX:ArchiveClassesAtExit="+archive, "garnish.bench.Training", p.dir)
		if _, err := process.Output(exec.CommandContext(ctx, "java", train...)); err != nil {
			return installation{}, err
		}
	}
	command := slices.Concat([]string{"java", "-XX:SharedArchiveFile=" + archive}, p.javaOptions())
	return installation{command, p.version("Flink", "flink.version")}, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// flinkSource returns all files of the Maven project, end to end.
func flinkSource() ([]byte, error) {
	var source []byte
	err := fs.WalkDir(flink.Source, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := flink.Source.ReadFile(path)
		source = append(source, content...)
		return err
	})
	return source, err
}

func packageFlink(ctx context.Context, dir string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.CopyFS(dir, flink.Source); err != nil {
		return err
	}
	_, err := process.Output(exec.CommandContext(ctx, "mvn", "--batch-mode", "--quiet", "--file", dir, "package"))
	return err
}
