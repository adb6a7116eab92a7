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

var flinkVersion = regexp.MustCompile(`<flink.version>(.*?)<`)

// buildFlink builds the jobs, and an archive of their classes that shortens the JVM's start, once
// for each state of their source and each JVM.
func buildFlink(ctx context.Context, cache string) (installation, error) {
	banner, err := process.Output(exec.CommandContext(ctx, "java", "--version"))
	if err != nil {
		return installation{}, fmt.Errorf("the Flink jobs need Java 17 or later: %w", err)
	}
	source, err := flinkSource()
	if err != nil {
		return installation{}, err
	}
	digest := sha256.Sum256(append(source, banner...))
	dir := filepath.Join(cache, fmt.Sprintf("flink-%x", digest[:6]))
	archive := filepath.Join(dir, "classes.jsa")
	java := []string{
		"java", "-XX:+UseParallelGC", "-XX:+UseTransparentHugePages",
		"--add-opens=java.base/java.lang=ALL-UNNAMED", "--add-opens=java.base/java.util=ALL-UNNAMED",
		"-cp", filepath.Join(dir, "target", "jobs.jar") + ":" + filepath.Join(dir, "target", "dependency", "*"),
	}
	if _, err := os.Stat(archive); err != nil {
		log.Print("building the Flink jobs")
		if err := packageFlink(ctx, dir); err != nil {
			return installation{}, err
		}
		train := slices.Concat(java[1:], []string{"-XX:ArchiveClassesAtExit=" + archive, "garnish.bench.Training", dir})
		if _, err := process.Output(exec.CommandContext(ctx, java[0], train...)); err != nil {
			return installation{}, err
		}
	}
	jvm, _, _ := strings.Cut(banner, "\n")
	version := fmt.Sprintf("Flink %s (%s)", flinkVersion.FindSubmatch(source)[1], jvm)
	return installation{append(java, "-XX:SharedArchiveFile="+archive), version}, nil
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
