// Package rowfile moves rows of bytes between host memory and files.
package rowfile

import (
	"cmp"
	"errors"
	"io"
	"sync"

	"github.com/daphne-lite/daphne-lite/alloc/internal/rowcopy"
	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/internal/parallel"
)

const (
	// pieceBytes is the most that one call of the system moves. It is a multiple of every
	// size of cell, so no piece splits one.
	pieceBytes = 512 << 10

	// A gap between rows costs less to move along with them than a call for each row
	// would, if it is shorter than this.
	longGap = 8 << 10

	mostThreads = 8 // enough to fill a disk, or a memory bus
)

// Rows are the same rows of bytes in memory and in a file.
type Rows struct {
	Width, Count int
	Memory       []byte
	MemoryPitch  int
	Offset       int64 // of the first row in the file
	FilePitch    int
}

// A File can be read and written by several goroutines at once.
type File interface {
	io.ReaderAt
	io.WriterAt
}

// A Mover reads and writes rows. It is safe for concurrent use.
type Mover struct {
	Threads int // that may work on one call
	Team    *parallel.Team

	buffers sync.Pool
}

// Read fills the rows in memory from the file.
func (m *Mover) Read(file io.ReaderAt, r Rows) error {
	return m.inPieces(m.Threads, r, func(p Rows, span []byte) error {
		if n, err := file.ReadAt(span, p.Offset); n < len(span) {
			return err
		}
		if p.Count > 1 {
			rowcopy.Copy(p.Memory, p.MemoryPitch, span, p.FilePitch, p.Width, p.Count)
		}
		return nil
	})
}

// Write stores the rows in the file. It may rewrite the bytes between them, with the
// values that they had, so nobody else may write those meanwhile.
func (m *Mover) Write(file File, r Rows) error {
	const threads = 1 // file systems let only one at a time write to a file
	return m.inPieces(threads, r, func(p Rows, span []byte) error {
		if p.Count > 1 && p.Width < p.FilePitch {
			if _, err := file.ReadAt(span, p.Offset); err != nil && !errors.Is(err, io.EOF) {
				return err
			}
		}
		if p.Count > 1 {
			rowcopy.Copy(span, p.FilePitch, p.Memory, p.MemoryPitch, p.Width, p.Count)
		}
		_, err := file.WriteAt(span, p.Offset)
		return err
	})
}

// inPieces cuts r into pieces that each take one call of the system. It calls move with
// each piece, and with memory for the bytes that the piece spans in the file. For a piece of one row,
// that is the row itself.
func (m *Mover) inPieces(threads int, r Rows, move func(p Rows, span []byte) error) error {
	if r.Width == 0 || r.Count == 0 {
		return nil
	}
	if r.MemoryPitch == r.Width && r.FilePitch == r.Width {
		r.Width, r.Count = r.Width*r.Count, 1
	}
	height := 1
	if r.Count > 1 && r.FilePitch-r.Width < longGap {
		height = max(pieceBytes/r.FilePitch, 1)
	}
	across := intmath.CeilDiv(r.Width, pieceBytes)
	var mu sync.Mutex
	var failure error
	m.Team.Each(intmath.Clamp(threads, 1, mostThreads), across*intmath.CeilDiv(r.Count, height), func(task int) {
		p := r.piece(task/across*height, height, task%across*pieceBytes)
		if err := m.withSpan(p, move); err != nil {
			mu.Lock()
			defer mu.Unlock()
			failure = cmp.Or(failure, err)
		}
	})
	return failure
}

// piece returns at most the given number of rows, from a row and a byte on.
func (r Rows) piece(row, count, firstByte int) Rows {
	r.Memory = r.Memory[row*r.MemoryPitch+firstByte:]
	r.Offset += int64(row*r.FilePitch + firstByte)
	r.Width = min(r.Width-firstByte, pieceBytes)
	r.Count = min(r.Count-row, count)
	return r
}

func (m *Mover) withSpan(p Rows, move func(p Rows, span []byte) error) error {
	if p.Count == 1 {
		return move(p, p.Memory[:p.Width])
	}
	buffer, ok := m.buffers.Get().(*[pieceBytes]byte)
	if !ok {
		buffer = new([pieceBytes]byte)
	}
	defer m.buffers.Put(buffer)
	return move(p, buffer[:(p.Count-1)*p.FilePitch+p.Width])
}
