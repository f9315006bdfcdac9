// Package atomicfile replaces files whole or not at all.
package atomicfile

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// A File is a path, and the function that writes its new content.
type File struct {
	Path  string
	Write func(*os.File) error
}

// Replace writes each file under a temporary name, in order, and then renames them
// all. If a path is a link, the file that it leads to is replaced.
//
// When ctx ends, the temporary files are removed at once, even if a Write is stuck.
// A process may therefore exit soon after, without waiting for Replace to return.
func Replace(ctx context.Context, files ...File) error {
	var drafts []*Draft
	defer func() {
		for _, d := range drafts {
			d.keepOnCancel()
			d.remove() // This finds nothing if the draft has been renamed.
		}
	}()
	for _, f := range files {
		d, err := newDraft(ctx, f.Path)
		if err != nil {
			return err
		}
		drafts = append(drafts, d)
		if err := d.Fill(f.Write); err != nil {
			return cmp.Or(ctx.Err(), err)
		}
	}
	// From here on ctx is ignored, or it could end between two files that belong together.
	for _, d := range drafts {
		d.keepOnCancel()
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	for _, d := range drafts {
		if err := d.rename(); err != nil {
			return err
		}
	}
	return nil
}

// A Draft is the new content of a file, on disk under another name.
type Draft struct {
	file         *os.File
	path         string      // of the file
	replaced     fs.FileInfo // of that too, or nil if there is none yet
	keepOnCancel func() bool // It stops the end of the context from removing the draft.
}

func newDraft(ctx context.Context, path string) (*Draft, error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	old, err := os.Stat(path)
	if err == nil && !old.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "write", Path: path, Err: errors.New("it is not a regular file")}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	temporary := filepath.Join(filepath.Dir(path), ".daphne-lite-"+rand.Text())
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, &fs.PathError{Op: "write", Path: path, Err: errors.Unwrap(err)}
	}
	if old != nil {
		const ownerWrites = 0o200                       // Those who join must be able to open it.
		_ = file.Chmod(old.Mode().Perm() | ownerWrites) // Not every file system has permissions.
	}
	d := &Draft{file: file, path: path, replaced: old}
	d.keepOnCancel = context.AfterFunc(ctx, d.remove)
	return d, nil
}

// Join opens the draft that a [File.Write] of another process has been given, by its name. Until
// [Draft.Leave], the end of ctx removes it, since that process may have been killed.
func Join(ctx context.Context, name string) (*Draft, error) {
	file, err := os.OpenFile(name, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	d := &Draft{file: file}
	d.keepOnCancel = context.AfterFunc(ctx, d.remove)
	return d, nil
}

// Leave leaves a draft that was joined to the process that made it.
func (d *Draft) Leave() {
	d.keepOnCancel()
	_ = d.file.Close() // Fill has closed it, unless that has failed.
}

// Fill calls write, and returns once what that has written is on the disk.
func (d *Draft) Fill(write func(*os.File) error) error {
	if err := write(d.file); err != nil {
		return err
	}
	if d.replaced != nil {
		_ = d.file.Chmod(d.replaced.Mode().Perm())
	}
	return cmp.Or(d.file.Sync(), d.file.Close())
}

func (d *Draft) rename() error {
	err := os.Rename(d.file.Name(), d.path)
	if err == nil {
		return nil
	}
	cause := errors.Unwrap(err) // without the temporary name, which means nothing to a user
	if runtime.GOOS == "windows" && errors.Is(cause, fs.ErrPermission) {
		cause = fmt.Errorf("it is read-only, or open in a matrix or another program: %w", cause)
	}
	return &fs.PathError{Op: "write", Path: d.path, Err: cause}
}

// remove may be called again, and while the draft is being written.
func (d *Draft) remove() {
	// Unix removes an open file, so nothing need wait for a slow disk. Windows
	// removes it only once it is closed.
	err := os.Remove(d.file.Name())
	_ = d.file.Close()
	if err != nil {
		_ = os.Remove(d.file.Name())
	}
}
