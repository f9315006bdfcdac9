package alloc

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/daphne-lite/daphne-lite/alloc/internal/rowfile"
	"github.com/daphne-lite/daphne-lite/internal/parallel"
)

// diskSegment is the size of the temporary files that small blocks share. A file takes
// room only where it has been written, so this costs nothing, and keeps the files few.
const diskSegment = 256 << 20

// newDiskContext returns the context to which a host swaps.
func newDiskContext(host Options, team *parallel.Team) *Context {
	device := &disk{mover: rowfile.Mover{Threads: host.Threads, Team: team}}
	c := NewContext(device, Options{Observe: host.Observe})
	c.isDisk = true
	c.pool.segment = diskSegment
	return c
}

// A disk is the descriptor whose buffers are temporary files. It also downloads from a
// buffer whose handle is a [Source]. Closing it does nothing, because the storages that
// have cells on it may outlive their context.
type disk struct{ mover rowfile.Mover }

func (*disk) Info() Info   { return Info{Name: "disk"} }
func (*disk) Wait() error  { return nil }
func (*disk) Close() error { return nil }

func (*disk) Alloc(n int) (*Buffer, error) {
	file, err := rowfile.CreateTemporary()
	if err != nil {
		return nil, fmt.Errorf("make a temporary file: %w", err)
	}
	return &Buffer{Size: n, Handle: file}, nil
}

func (*disk) Free(b *Buffer) error { return b.Handle.(*os.File).Close() }

func fileRows(file Region, memory []byte, pitch int, e Extent) rowfile.Rows {
	return rowfile.Rows{Width: e.Width, Count: e.Rows, Memory: memory, MemoryPitch: pitch, Offset: int64(file.Offset), FilePitch: file.Pitch}
}

func (d *disk) Upload(dst Region, src []byte, pitch int, e Extent) error {
	return d.mover.Write(dst.Buffer.Handle.(*os.File), fileRows(dst, src, pitch, e))
}

func (d *disk) Download(dst []byte, pitch int, src Region, e Extent) error {
	return d.mover.Read(src.Buffer.Handle.(io.ReaderAt), fileRows(src, dst, pitch, e))
}

// Copy is not offered: [move] passes such cells through the host, and counts them.
func (*disk) Copy(_, _ Region, _ Extent) error { return errors.ErrUnsupported }
