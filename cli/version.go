package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

// release is set by the linker in the binaries of a release.
var release string

// version names this build of Garnish, which may be part of a user's own binary.
func version() string {
	built := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append([]*debug.Module{&info.Main}, info.Deps...) {
			if module.Path == "example.com/garnish" {
				built = cmp.Or(module.Version, built)
			}
		}
	}
	return fmt.Sprintf("%s %s/%s", cmp.Or(release, built), runtime.GOOS, runtime.GOARCH)
}
