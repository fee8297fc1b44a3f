// Package version tells which release of Mnemo a program is.
package version

import "runtime/debug"

// stamped is set by the linker in `make build`, `make dist` and `make image`.
var stamped string

// String returns the stamped version, or else the one that `go install` recorded.
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok && stamped == "" {
		return info.Main.Version
	}
	return stamped
}
