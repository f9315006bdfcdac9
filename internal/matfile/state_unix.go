//go:build !windows

package matfile

import (
	"os"

	"golang.org/x/sys/unix"
)

func stateOf(file *os.File) (fileState, error) {
	var info unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &info); err != nil {
		return fileState{}, err
	}
	state := fileState{size: info.Size, modified: info.Mtim.Nano()}
	// Deleting or replacing a file counts as a change, but leaves its content to those who have it open.
	if info.Nlink > 0 {
		state.changed = info.Ctim.Nano()
	}
	return state, nil
}
