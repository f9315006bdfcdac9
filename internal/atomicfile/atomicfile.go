// Package atomicfile replaces files whole or not at all.
package atomicfile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// A Pending is the new content of a file, on disk under another name.
type Pending struct{ temporary, path string }

// Prepare writes the new content of the file at path, or of the one that it links to.
func Prepare(path string, write func(io.Writer) error) (Pending, error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	old, err := os.Stat(path)
	if err == nil && !old.Mode().IsRegular() {
		return Pending{}, &fs.PathError{Op: "write", Path: path, Err: errors.New("it is not a regular file")}
	}
	p := Pending{filepath.Join(filepath.Dir(path), ".daphne-lite-"+rand.Text()), path}
	file, err := os.OpenFile(p.temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return Pending{}, &fs.PathError{Op: "write", Path: path, Err: errors.Unwrap(err)}
	}
	if old != nil {
		_ = file.Chmod(old.Mode().Perm()) // not every file system has permissions
	}
	if err = write(file); err == nil {
		err = file.Sync()
	}
	if err = cmp.Or(err, file.Close()); err != nil {
		p.Discard()
	}
	return p, err
}

// Commit puts the new content in place.
func (p Pending) Commit() error { return os.Rename(p.temporary, p.path) }

// Discard drops the new content, unless it has been committed.
func (p Pending) Discard() { _ = os.Remove(p.temporary) }
