package matfile

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
)

// An input is a file that reports progress, and stops when a context ends.
type input struct {
	ctx        context.Context
	file       *os.File
	size       int64
	opened     fileState // as it was then
	handedOver bool
	done       atomic.Int64
	progress   func(done, total int64)
	passes     int64 // The number of times that the format reads the whole file.
}

func openInput(ctx context.Context, path string, progress func(done, total int64)) (*input, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() { // Opening a pipe would wait for its writer.
		return nil, bad("it is not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	state, err := stateOf(file)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &input{ctx: ctx, file: file, size: state.size, opened: state, progress: progress, passes: 1}, nil
}

// handOver returns the file, which the caller must close in place of the input.
func (in *input) handOver() (*watchedFile, error) {
	file, err := watch(in.file, in.opened)
	in.handedOver = err == nil
	return file, err
}

func (in *input) close() {
	if !in.handedOver {
		_ = in.file.Close() // It was only read, so nothing can be lost.
	}
	if in.progress != nil {
		in.progress(in.size, in.size)
	}
}

func (in *input) ReadAt(p []byte, offset int64) (int, error) {
	if err := in.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := in.file.ReadAt(p, offset)
	done := in.done.Add(int64(n))
	if in.progress != nil {
		in.progress(min(done/in.passes, in.size), in.size)
	}
	return n, err
}
