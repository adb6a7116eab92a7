// Release builds the archives of a release. Run it at the top of a checkout:
//
//	go run ./scripts/release [-version v1.2.0] [-targets linux/amd64,darwin/arm64]
//
// The same commit, version and Go toolchain give the same bytes.
package main

import (
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

var (
	allTargets   = []string{"darwin/amd64", "darwin/arm64", "linux/amd64", "linux/arm64", "windows/amd64", "windows/arm64"}
	shipped      = []string{"README.md", "LICENSE", "Dockerfile", "deploy", "docs", "examples"}
	validVersion = regexp.MustCompile(`^[0-9A-Za-z][0-9A-Za-z.+_-]*$`)
)

type release struct {
	version, folder string
	trimPaths       bool
	made            time.Time
	files           []entry // all but the binary
}

func main() {
	log.SetFlags(0)
	var r release
	flag.StringVar(&r.version, "version", "", "the release's `name` (default: from git describe)")
	flag.StringVar(&r.folder, "out", "dist", "the `folder` for the archives")
	flag.BoolVar(&r.trimPaths, "trimpath", true, "leave this machine's paths out; false shares the build cache, but is not reproducible elsewhere")
	targets := flag.String("targets", strings.Join(allTargets, ","), "a `list` of OS/ARCH")
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatalf("release: unexpected %q; give a version with -version", flag.Arg(0))
	}
	if err := r.build(strings.Split(*targets, ",")); err != nil {
		log.Fatal("release: ", err)
	}
}

func (r *release) build(targets []string) error {
	for _, target := range targets {
		if !slices.Contains(allTargets, target) {
			return fmt.Errorf("there is no target %q; choose from %s", target, strings.Join(allTargets, ", "))
		}
	}
	if err := r.readCheckout(); err != nil {
		return err
	}
	if !validVersion.MatchString(r.version) {
		return fmt.Errorf("the version %q cannot be part of a file's name; give one such as -version v1.2.0", r.version)
	}
	if err := os.MkdirAll(r.folder, 0o777); err != nil {
		return err
	}
	var sums bytes.Buffer
	for _, target := range slices.Compact(slices.Sorted(slices.Values(targets))) {
		name, archive, err := r.archive(target)
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		if err := r.write(name, archive); err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(archive), name)
	}
	return r.write("SHA256SUMS", sums.Bytes())
}

func (r *release) write(name string, content []byte) error {
	path := filepath.Join(r.folder, name)
	if err := os.WriteFile(path, content, 0o666); err != nil {
		return err
	}
	_, err := fmt.Println(path)
	return err
}

// readCheckout takes only the files that git tracks, and their modes from git,
// so that neither an example's leftovers nor a umask gets into a release.
func (r *release) readCheckout() error {
	if _, err := os.Stat("cmd/garnish"); err != nil {
		return fmt.Errorf("run this at the top of a checkout: %w", err)
	}
	committed, err := git("show", "--no-patch", "--no-show-signature", "--format=%ct")
	if err != nil {
		return err
	}
	seconds, err := strconv.ParseInt(committed, 10, 64)
	if err != nil {
		return err
	}
	r.made = time.Unix(seconds, 0).UTC()
	if r.version == "" {
		r.version, err = git("describe", "--tags", "--always", "--dirty")
		if err != nil {
			return err
		}
	}
	listing, err := git(append([]string{"ls-files", "--stage", "-z", "--"}, shipped...)...)
	if err != nil {
		return err
	}
	for line := range strings.SplitSeq(strings.TrimSuffix(listing, "\x00"), "\x00") {
		stage, name, _ := strings.Cut(line, "\t")
		content, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		r.files = append(r.files, entry{name, content, strings.HasPrefix(stage, "100755")})
	}
	return nil
}

func git(args ...string) (string, error) {
	command := exec.Command("git", args...)
	command.Stderr = os.Stderr
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w", args[0], err)
	}
	return strings.TrimSpace(string(output)), nil
}

func (r *release) archive(target string) (name string, content []byte, err error) {
	system, processor, _ := strings.Cut(target, "/")
	binary := entry{name: "garnish", executable: true}
	extension := ".tar.gz"
	pack := packTar
	if system == "windows" {
		binary.name, extension, pack = "garnish.exe", ".zip", packZip
	}
	binary.content, err = r.compile(system, processor)
	if err != nil {
		return "", nil, err
	}
	credits, err := notices(system, processor)
	if err != nil {
		return "", nil, err
	}
	top := strings.Join([]string{"garnish", r.version, system, processor}, "_")
	content, err = pack(top, r.made, append([]entry{binary, {name: "NOTICES.txt", content: credits}}, r.files...))
	return top + extension, content, err
}

func (r *release) compile(system, processor string) ([]byte, error) {
	scratch, err := os.MkdirTemp("", "garnish-release-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	binary := filepath.Join(scratch, "garnish")
	command := goFor(system, processor, "build", "-buildvcs=false", fmt.Sprint("-trimpath=", r.trimPaths),
		"-ldflags=-s -w -X example.com/garnish/cli.release="+r.version, "-o", binary, "./cmd/garnish")
	if err := command.Run(); err != nil {
		return nil, fmt.Errorf("go build: %w", err)
	}
	return os.ReadFile(binary)
}

// goFor returns a command of the Go tool for a target.
func goFor(system, processor string, args ...string) *exec.Cmd {
	command := exec.Command("go", args...)
	command.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+processor, "GOAMD64=v1", "GOARM64=v8.0")
	command.Stderr = os.Stderr
	return command
}
