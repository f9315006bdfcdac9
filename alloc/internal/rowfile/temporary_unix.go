//go:build !windows

package rowfile

import (
	"errors"
	"os"
)

// CreateTemporary returns an empty file in the folder for temporary files. The system
// deletes it when it is closed, or when the process ends in any way.
func CreateTemporary() (*os.File, error) {
	file, err := os.CreateTemp("", "daphne-lite-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
