package matfile

import (
	"compress/flate"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/daphne-lite/daphne-lite/internal/bytesize"
	"github.com/daphne-lite/daphne-lite/internal/ranks"
)

// A Host is what [Read] needs from the runtime that will own the matrix.
type Host struct {
	// Build makes the matrix. It passes fill the memory, with no gap between rows, and
	// returns fill's error. If fill is nil, the matrix is zeros.
	Build func(t Type, shape Shape, fill func(Grid) error) error

	// Attach, if set, is called in place of Build for a binary matrix that is larger than
	// Room. It makes a matrix that reads its cells when they are needed, and must close
	// the source in the end.
	Attach func(t Type, shape Shape, source Source) error

	// Group is the ranks that read the file together, or nil. BuildShards is then Build for
	// a matrix whose shards start at the given rows. Each rank that has any fills its own.
	// It may be called again, and must then first close the matrix that it has made.
	Group       *ranks.Group
	BuildShards func(t Type, shards []int, cols int, fill func(Grid) error) error

	// Room is the number of bytes that are free. An error for needing more wraps ErrNoMemory.
	Room        int
	ErrNoMemory error

	// Threads is the number of threads that may read at once.
	Threads int
}

// afford refuses memory that would have the system kill the process.
func (h Host) afford(cells, size int) error {
	if cells > h.Room/size {
		return fmt.Errorf("%d values of %s each: %w", cells, bytesize.Format(size), h.ErrNoMemory)
	}
	return nil
}

// Content describes the matrix that [Read] has built.
type Content struct {
	// Shape is the top left part of the matrix that the file has filled. The caller
	// must drop the rest: some rows and columns of a table prove empty only once
	// it has been parsed.
	Shape Shape

	// IsText says that the cells stand for strings.
	IsText bool

	// Names has the name of each column that was read. It is nil without a header.
	Names []string

	// Levels has, for each column that was read, its texts in the order of their codes,
	// or nil if it is not coded. It is nil itself if no column is coded.
	Levels [][]string
}

// A reader is the state of reading one file.
type reader struct {
	Options
	format
	*input
	host   Host
	meta   *meta // It is nil if there is no .meta file.
	filled Shape
	names  []string
	levels [][]string
}

// Read builds the matrix in a file. If the host has made one, it must close that even after an error.
func Read(ctx context.Context, host Host, path string, options Options) (Content, error) {
	r := &reader{host: host, Options: options}
	if err := together(host.Group, path, func() error { return r.readFile(ctx, path) }); err != nil {
		return Content{}, fmt.Errorf("read %s: %w", path, withoutPath(err))
	}
	return Content{Shape: r.filled, IsText: r.isText(), Names: r.names, Levels: r.levels}, nil
}

func (r *reader) isText() bool { return r.meta != nil && r.meta.ValueType == textType }

// declaredType returns the type that the .meta file gives, or 0.
func (r *reader) declaredType() Type {
	if r.meta == nil {
		return 0
	}
	return r.meta.cellType()
}

func (r *reader) readFile(ctx context.Context, path string) (err error) {
	if r.format, _, err = formatOf(path); err != nil {
		return err
	}
	if err := r.checkOptions(); err != nil {
		return err
	}
	if r.input, err = openInput(ctx, path, r.Progress); err != nil {
		return err
	}
	defer r.close()
	if !r.describesItself() {
		if r.meta, err = readMeta(path); err != nil {
			return err
		}
	}
	if err := r.checkSameFile(); err != nil {
		return err
	}
	if r.isText() && (r.Intern == nil || r.comma == 0) {
		return bad("its .meta file says that it holds strings, which only a script can read, and only from a table")
	}
	if t := r.declaredType(); t != 0 {
		r.Type = t
	}
	return explainDamage(r.read(r))
}

// explainDamage turns the errors of the libraries that we read through into our own.
func explainDamage(err error) error {
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	switch {
	case corrupt || errors.Is(err, gzip.ErrHeader) || errors.Is(err, gzip.ErrChecksum):
		return bad("its compression is damaged: %w", err)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return bad("the file is cut short")
	default:
		return err
	}
}

// disagree reports a difference between the file and its .meta file.
func (r *reader) disagree(format string, args ...any) error {
	if r.Warn == nil {
		return bad(format, args...)
	}
	r.Warn(r.file.Name() + ": " + fmt.Sprintf(format, args...))
	return nil
}

// checkShape compares the shape that the file itself gives with that of its .meta file.
func (r *reader) checkShape(shape Shape) error {
	if r.meta != nil && r.meta.shape() != shape {
		return bad("it holds a %v matrix, but its .meta file says %v", shape, r.meta.shape())
	}
	return nil
}

// build has every rank fill the whole matrix.
func (r *reader) build(t Type, shape Shape, fill func(Grid) error) error {
	if r.host.Group != nil {
		if err := r.host.Group.Agree(); err != nil {
			return err
		}
		fill = explained(fill)
	}
	r.filled = shape
	return r.host.Build(t, shape, fill)
}
