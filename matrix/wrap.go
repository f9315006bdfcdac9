package matrix

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// Wrap returns a matrix whose host copy is the given memory itself.
//
// Until the matrix and its views are closed, change that memory only within
// [DenseMatrix.Access], or a GPU may go on using its old copy. What a GPU writes
// arrives in it with Access, [DenseMatrix.Sync], or closing the matrix or its place.
//
// Wrapping a rectangle of memory that is already wrapped gives a view of the first
// matrix. Any other overlap is [ErrOverlap].
func Wrap[T Number](cells Cells[T], in ...Place) (*DenseMatrix[T], error) {
	s, size := choose(nil, in), op.TypeOf[T]().Size()
	if err := s.usable(); err != nil {
		return nil, err
	}
	if cells.Stride == 0 || cells.Rows == 1 {
		cells.Stride = cells.Cols
	}
	if cells.Rows > 1 && cells.Stride > len(cells.Data) {
		return nil, fmt.Errorf("wrap %d cells with a stride of %d: %w", len(cells.Data), cells.Stride, ErrRange)
	}
	storage, err := alloc.Wrap(op.Bytes(cells.Data), cells.Rows, cells.Cols, size, cells.Stride*size)
	if err != nil {
		return nil, err
	}
	start := uint64(uintptr(unsafe.Pointer(unsafe.SliceData(cells.Data))))
	return adoptWrapped[T](s, s.runtime.engine.Host(), wrapping{storage, nil, start, cells.Stride * size, cells.Rows, cells.Cols, op.TypeOf[T]()})
}

// WrapRegion is [Wrap] for a device's memory, which the caller has from the
// descriptor of c, and may touch only under [DenseMatrix.Acquire].
func WrapRegion[T Number](c *alloc.Context, r alloc.Region, rows, cols int, in ...Place) (*DenseMatrix[T], error) {
	storage, err := c.Wrap(r, rows, cols, op.TypeOf[T]().Size())
	if err != nil {
		return nil, err
	}
	return adoptWrapped[T](choose(nil, in), c, wrapping{storage, c, r.Buffer.Addr + uint64(r.Offset), r.Pitch, rows, cols, op.TypeOf[T]()})
}

func adoptWrapped[T Number](s *Scope, lender *alloc.Context, w wrapping) (*DenseMatrix[T], error) {
	defer w.storage.Release()
	if err := s.usable(); err != nil {
		return nil, err
	}
	if s.runtime.overdrawn() {
		s.runtime.Reclaim()
	}
	// A forgotten matrix must neither refuse this one, nor lend it an old copy on a GPU.
	wraps := &process().wraps
	a, err := wraps.view(w, false)
	if errors.Is(err, ErrOverlap) {
		reclaimWraps()
		a, err = wraps.view(w, true)
	}
	if err != nil {
		return nil, err
	}
	return adopt[T](s, a, lender)
}

// Sync brings the memory of a wrapped matrix up to date. For others it does nothing.
func (m *DenseMatrix[T]) Sync() error {
	if _, err := m.home(); err != nil {
		return err
	}
	if _, _, err := m.array.Locate(alloc.Range{}); err != nil {
		return err
	}
	defer runtime.KeepAlive(m.array)
	return m.owner.sync()
}

// A wrapping is memory of the user's that a storage stands for.
type wrapping struct {
	storage           *alloc.Storage
	device            *alloc.Context // or nil for Go's memory
	start             uint64
	pitch, rows, cols int
	typ               op.Type
}

func (w *wrapping) width() int { return w.cols * w.typ.Size() }

func (w *wrapping) end() uint64 { return w.start + uint64((w.rows-1)*w.pitch+w.width()) }

// overlaps reports whether w and v may share a byte.
func (w *wrapping) overlaps(v *wrapping) bool {
	if w.device != v.device || w.start >= v.end() || v.start >= w.end() {
		return false
	}
	if v.start < w.start {
		w, v = v, w
	}
	along := int(v.start-w.start) % w.pitch // where v's rows start within w's
	return w.pitch != v.pitch && v.rows > 1 || along < w.width() || along+v.width() > w.pitch
}

// locate returns where v lies in w, if it is a rectangle of it.
func (w *wrapping) locate(v wrapping) (alloc.Range, bool) {
	offset := int(v.start - w.start)
	r := alloc.Whole(v.rows, v.cols).Shift(offset/w.pitch, offset%w.pitch/w.typ.Size())
	return r, v.typ == w.typ && offset >= 0 && offset%w.typ.Size() == 0 && (v.pitch == w.pitch || v.rows == 1) && r.In(alloc.Whole(w.rows, w.cols))
}

func (w *wrapping) isOnlyCopy() bool {
	grip := w.storage.Grab(alloc.Whole(w.rows, w.cols), alloc.Read)
	defer grip.Release()
	return grip.Ptr != nil
}

// A wrapList is all the memory that is wrapped. No two entries overlap, unless the
// storage of one has been released.
type wrapList struct {
	mu      sync.Mutex
	list    []wrapping
	purgeAt int // entries
}

// view returns w as an array: of its own storage if its memory is new, and else
// of the storage that has that memory. Unless that is known to be in use, it
// must have no other copy.
func (l *wrapList) view(w wrapping, inUse bool) (*kernels.Array, error) {
	if w.rows == 0 || w.cols == 0 {
		return kernels.NewArray(w.typ, kernels.Shape{Rows: w.rows, Cols: w.cols})
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.list) >= l.purgeAt {
		l.list = slices.DeleteFunc(l.list, func(old wrapping) bool { return old.storage.Pitch() == 0 }) // released
		l.purgeAt = len(l.list) + len(l.list)/4 + 16
	}
	for i := range l.list {
		old := &l.list[i]
		if !old.overlaps(&w) || !old.storage.Retain() {
			continue
		}
		defer old.storage.Release()
		if r, ok := old.locate(w); ok && (inUse || old.isOnlyCopy()) {
			return kernels.ViewOf(old.storage, w.typ, r)
		}
		return nil, fmt.Errorf("wrap %dx%d %v over %dx%d %v: %w", w.rows, w.cols, w.typ, old.rows, old.cols, old.typ, ErrOverlap)
	}
	l.list = append(l.list, w)
	return kernels.ViewOf(w.storage, w.typ, alloc.Whole(w.rows, w.cols))
}
