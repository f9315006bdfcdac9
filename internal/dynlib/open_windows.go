package dynlib

import (
	"fmt"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// open looks for a bare name beside the program and in the system's folder. It never looks in the
// current folder, where a file that came with somebody's data could pose as a driver.
func open(name string, _ bool) (_ uintptr, err error) {
	var search uintptr = windows.LOAD_LIBRARY_SEARCH_DEFAULT_DIRS
	if filepath.Base(name) != name {
		search |= windows.LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR // for the libraries that it needs in turn
		if name, err = filepath.Abs(name); err != nil {
			return 0, err
		}
	}
	handle, err := windows.LoadLibraryEx(name, 0, search)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", name, err)
	}
	return uintptr(handle), nil
}

func lookup(handle uintptr, name string) (uintptr, error) {
	return windows.GetProcAddress(windows.Handle(handle), name)
}
