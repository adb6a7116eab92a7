// Package browser keeps one page open in headless Chromium.
package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"example.com/garnish/bench/internal/process"
)

// Browser has no debugger attached, since one makes every request and frame cost more.
type Browser struct {
	process.Group

	profile string
}

// Open starts Chromium on a loopback page, with its files in profile. It paints on the CPU.
func Open(ctx context.Context, url, profile string) (*Browser, error) {
	cmd := exec.CommandContext(ctx, "chromium", "--headless", "--disable-gpu", "--window-size=1300,1000",
		"--user-data-dir="+profile, "--remote-debugging-port=0", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", url)
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // root has none
	}
	group, err := process.StartGroup(cmd)
	if err != nil {
		return nil, err
	}
	return &Browser{group, profile}, nil
}

// Shows reports whether the page's title begins with the word.
func (b *Browser) Shows(ctx context.Context, word string) (bool, error) {
	announced, err := os.ReadFile(filepath.Join(b.profile, "DevToolsActivePort"))
	if err != nil {
		return false, fmt.Errorf("finding Chromium: %w", err)
	}
	port, _, _ := strings.Cut(string(announced), "\n")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://127.0.0.1:"+port+"/json/list", nil)
	if err != nil {
		return false, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	type page struct {
		Title string `json:"title"`
	}
	var pages []page
	err = json.NewDecoder(response.Body).Decode(&pages)
	return slices.ContainsFunc(pages, func(p page) bool { return strings.HasPrefix(p.Title, word+" ") }), err
}
