package cuda

import (
	"errors"
	"slices"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/internal/staging"
)

const fakeMemory = 1 << 30 // bytes

// A fakeDriver is as lazy as a stream may be: it runs a copy only when
// something waits for it, so a missing fence shows as wrong content.
type fakeDriver struct {
	maxPitch int
	spans    [][]byte
	queued   []func()
	done     int
	fences   [staging.Slots]int
}

func addressOf(span []byte) uint64 { return uint64(uintptr(unsafe.Pointer(&span[0]))) }

func (f *fakeDriver) at(addr uint64, n int) []byte {
	for _, span := range f.spans {
		if offset := addr - addressOf(span); offset < uint64(len(span)) {
			return span[offset:][:n]
		}
	}
	panic("the fake driver was given an address that it does not own")
}

func (f *fakeDriver) enter() error    { return nil }
func (f *fakeDriver) stream() uintptr { return 0 }
func (f *fakeDriver) close() error    { return nil }

func (f *fakeDriver) pin(n int) ([]byte, error) {
	span := make([]byte, n+alloc.Alignment)
	span = span[-addressOf(span)%alloc.Alignment:][:n:n]
	f.spans = append(f.spans, span)
	return span, nil
}

func (f *fakeDriver) alloc(n int) (uint64, error) {
	span, err := f.pin(n)
	return addressOf(span), err
}

func (f *fakeDriver) free(addr uint64) error {
	f.spans = slices.DeleteFunc(f.spans, func(span []byte) bool { return addressOf(span) == addr })
	return nil
}

func (f *fakeDriver) freeBytes() (int, error) {
	free := fakeMemory
	for _, span := range f.spans {
		free -= len(span)
	}
	return free, nil
}

func (f *fakeDriver) copy(dst, src uint64, n int) error {
	return f.copyRows(0, dst, 0, src, 0, alloc.Extent{Width: n, Rows: 1})
}

func (f *fakeDriver) copyRows(_ uintptr, dst uint64, dstPitch int, src uint64, srcPitch int, e alloc.Extent) error {
	if max(dstPitch, srcPitch) > f.maxPitch {
		return errors.New("invalid pitch")
	}
	f.queued = append(f.queued, func() {
		for i := range e.Rows {
			copy(f.at(dst+uint64(i*dstPitch), e.Width), f.at(src+uint64(i*srcPitch), e.Width))
		}
	})
	return nil
}

// copyAhead is as eager as the other stream may be.
func (f *fakeDriver) copyAhead(_ uintptr, dst, src uint64, n int) error {
	copy(f.at(dst, n), f.at(src, n))
	return nil
}

func (f *fakeDriver) runTo(end int) error {
	for ; f.done < end; f.done++ {
		f.queued[f.done]()
	}
	return nil
}

func (f *fakeDriver) mark(slot int) error {
	f.fences[slot] = len(f.queued)
	return nil
}

func (f *fakeDriver) await(slot int) error { return f.runTo(f.fences[slot]) }
func (f *fakeDriver) wait() error          { return f.runTo(len(f.queued)) }

func (f *fakeDriver) load(*kernel, string, string) error { return errors.ErrUnsupported }
func (f *fakeDriver) record(uintptr, func() error) (graph, error) {
	return graph{}, errors.ErrUnsupported
}
func (f *fakeDriver) unload(*kernel) error                { return errors.ErrUnsupported }
func (f *fakeDriver) launch(*kernel, int, []uint64) error { return errors.ErrUnsupported }
