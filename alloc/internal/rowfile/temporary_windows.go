package rowfile

import (
	"crypto/rand"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// CreateTemporary returns an empty file in the folder for temporary files. The system
// deletes it when it is closed, or when the process ends in any way.
func CreateTemporary() (*os.File, error) {
	path := filepath.Join(os.TempDir(), "daphne-lite-"+rand.Text())
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL|windows.O_FILE_FLAG_DELETE_ON_CLOSE, 0o600)
}
