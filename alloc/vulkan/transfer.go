package vulkan

import (
	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/internal/staging"
	"github.com/daphne-lite/daphne-lite/alloc/vulkan/internal/vk"
	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/internal/kir"
	"github.com/daphne-lite/daphne-lite/internal/kir/spirv"
)

// transfers is the state of a descriptor's copies.
type transfers struct {
	ring   *staging.Ring
	pinned *vk.Buffer
	ahead  *vk.Queue             // copies while kernels run; nil if the device cannot
	mirror *vk.Buffer            // where it copies to; nil also if the device had no room
	fences [staging.Slots]uint64 // batch numbers
	byRows vk.Pipeline           // compiled when first needed
}

// Upload implements [alloc.IAllocationDescriptor].
func (d *Descriptor) Upload(dst alloc.Region, src []byte, pitch int, e alloc.Extent) error {
	return d.do(func() error {
		if err := d.buffers.Transfer(dst, src, pitch, e); err != nil {
			return err
		}
		return d.ring.Upload(dst, src, pitch, e)
	})
}

// Download implements [alloc.IAllocationDescriptor].
func (d *Descriptor) Download(dst []byte, pitch int, src alloc.Region, e alloc.Extent) error {
	return d.do(func() error {
		if err := d.buffers.Transfer(src, dst, pitch, e); err != nil {
			return err
		}
		return d.ring.Download(dst, pitch, src, e)
	})
}

// Copy implements [alloc.IAllocationDescriptor].
func (d *Descriptor) Copy(dst, src alloc.Region, e alloc.Extent) error {
	return d.do(func() error {
		if err := d.buffers.Regions(e, dst, src); err != nil || e.Bytes() == 0 {
			return err
		}
		return d.copyWithin(locate(dst), locate(src), e)
	})
}

// copyWithin records a copy within the device's own memory. A copy command moves a long run at
// a fraction of a kernel's speed, so that is cut into rows.
func (d *Descriptor) copyWithin(dst, src region, e alloc.Extent) error {
	const rowBytes = 64 << 10
	rows := e.Bytes() / rowBytes
	gapless := e.Rows == 1 || dst.pitch == e.Width && src.pitch == e.Width
	if !gapless || rows <= fewRows || (dst.addr()|src.addr())%4 != 0 {
		return d.copyRows(dst, src, e)
	}
	dst.pitch, src.pitch = rowBytes, rowBytes
	if err := d.copyApart(dst, src, alloc.Extent{Width: rowBytes, Rows: rows}); err != nil || e.Bytes()%rowBytes == 0 {
		return err
	}
	dst.offset, src.offset = dst.offset+rows*rowBytes, src.offset+rows*rowBytes
	return d.copyRows(dst, src, alloc.Extent{Width: e.Bytes() % rowBytes, Rows: 1})
}

// A region is a part of a Vulkan buffer.
type region struct {
	buffer        *vk.Buffer
	offset, pitch int
}

func locate(r alloc.Region) region {
	buffer := r.Buffer.Handle.(*vk.Buffer)
	return region{buffer, int(r.Buffer.Addr-buffer.Addr) + r.Offset, r.Pitch}
}

func (p region) addr() uint64 { return p.buffer.Addr + uint64(p.offset) }

const (
	copyThreads = 128
	fewRows     = 32 // cost less as regions of a copy command than as a kernel
)

// copyRows records a copy, of one run if the rows have no gaps.
func (d *Descriptor) copyRows(dst, src region, e alloc.Extent) error {
	if dst.pitch == e.Width && src.pitch == e.Width {
		e = alloc.Extent{Width: e.Bytes(), Rows: 1}
	}
	return d.copyApart(dst, src, e)
}

// copyApart records a copy of each row. A copy command needs a region for each, so many
// rows go through a kernel instead if they consist of whole words.
func (d *Descriptor) copyApart(dst, src region, e alloc.Extent) (err error) {
	aligned := (dst.addr()|src.addr()|uint64(dst.pitch|src.pitch|e.Width))%4 == 0
	most := min(d.limits.Groups, 1<<20) * copyThreads / intmath.CeilDiv(e.Width, 4) // rows in one dispatch
	byKernel := aligned && e.Rows > fewRows && most > fewRows
	if !byKernel {
		most = 256
	} else if d.byRows == 0 {
		k := copyKernel()
		code := spirv.Emit(k, spirv.Options{Direct: d.limits.Driver == alloc.NVIDIA})
		d.byRows, err = d.device.NewPipeline(code, k.Name, k.Threads)
	}
	for row := 0; row < e.Rows && err == nil; row += most {
		rows := min(most, e.Rows-row)
		if byKernel {
			words := rows * e.Width / 4
			err = d.queue.Dispatch(d.byRows, intmath.CeilDiv(words, copyThreads),
				[]uint64{dst.addr(), uint64(dst.pitch), src.addr(), uint64(src.pitch), uint64(e.Width / 4), uint64(words)})
		} else {
			err = d.queue.Copy(dst.buffer, dst.offset, dst.pitch, src.buffer, src.offset, src.pitch, e.Width, rows)
		}
		if err == nil {
			err = d.pace(rows*e.Width >= 1<<20)
		}
		dst.offset, src.offset = dst.offset+rows*dst.pitch, src.offset+rows*src.pitch
	}
	return err
}

// copyKernel copies one word a thread. Its arguments are the address and pitch
// of the destination and of the origin, the words in a row, and the words in all.
func copyKernel() *kir.Kernel {
	b := kir.NewBuilder("copyRows", copyThreads)
	word := b.Add(b.Times(b.Group(), copyThreads), b.Thread())
	b.If(b.Lt(word, b.FromWord(kir.U32, b.Arg(5))), func() {
		row, col := b.DivMod(word, b.FromWord(kir.U32, b.Arg(4)))
		at := func(arg int) kir.Value {
			return b.Add(b.Fma(b.Convert(kir.U64, row), b.Arg(arg+1), b.Arg(arg)), b.Times(b.Convert(kir.U64, col), 4))
		}
		b.Store(at(0), b.Load(kir.U32, at(2)))
	})
	return b.Finish()
}

// ringQueue is a descriptor as its staging ring sees it.
type ringQueue struct{ *Descriptor }

func (q ringQueue) Pin(n int) (memory []byte, err error) {
	if q.pinned, err = q.device.NewBuffer(n, vk.Staging); err != nil {
		return nil, err
	}
	if q.ahead != nil {
		q.mirror, _ = q.device.NewBuffer(n, vk.Mirroring) // uploads work without it
	}
	return q.pinned.Mapped, nil
}

func (q ringQueue) In(dst alloc.Region, offset int, e alloc.Extent, large bool) error {
	from := q.pinned
	if large && q.mirror != nil && q.queue.Computing() { // else the detour would only cost a submission
		if err := q.ahead.Copy(q.mirror, offset, 0, q.pinned, offset, 0, e.Bytes(), 1); err != nil {
			return err
		}
		if err := q.queue.After(q.ahead); err != nil {
			return err
		}
		from = q.mirror
	}
	return q.copyRows(locate(dst), region{from, offset, e.Width}, e)
}

func (q ringQueue) Out(offset int, src alloc.Region, e alloc.Extent) error {
	return q.copyRows(region{q.pinned, offset, e.Width}, locate(src), e)
}

func (q ringQueue) Mark(slot int) (err error) {
	q.fences[slot], err = q.queue.Submit()
	return err
}

func (q ringQueue) Await(slot int) error { return q.queue.Wait(q.fences[slot]) }
