package alloc

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/daphne-lite/daphne-lite/alloc/internal/rowcopy"
	"github.com/daphne-lite/daphne-lite/internal/intmath"
)

const (
	bounceBytes = 8 << 20 // pass through the host at once, between two devices
	seedBytes   = 64      // of a constant are uploaded; copies on the device do the rest
)

// fetch makes r valid in p, which is one of o's placements, except for the cells
// that an open lease guards there.
func (o *object) fetch(p *placement, r Range, cause string) error {
	if p.valid.covers(r) {
		return nil
	}
	missing := rangeSet{r}
	missing.removeAll(p.valid)
	fetched := rangeSet{r} // r is added in one piece where possible, which keeps the rectangles few
	for h := range p.guards {
		missing.remove(h.cells)
		fetched.remove(h.cells)
	}
	if err := o.copyOut(p, 0, 0, missing, cause); err != nil {
		return err
	}
	// Only after the copy: if it fails, r must stay stale so that the next
	// reader fetches it again.
	for _, part := range fetched {
		p.valid.add(part)
	}
	return nil
}

// copyOut copies cells, each from the nearest placement that has it, to dst. The
// first cell of dst's object is at (row, col) in o. It uses up the set of cells.
func (o *object) copyOut(dst *placement, row, col int, cells rangeSet, cause string) error {
	from := func(have rangeSet, move func(part, to Range) error) error {
		for _, r := range have {
			for _, part := range cells.within(r) {
				if err := move(part, part.Shift(-row, -col)); err != nil {
					return err
				}
				cells.remove(part)
			}
		}
		return nil
	}
	err := from(o.blank, func(part, to Range) error { return dst.fill(to, o.constant.within(part)) })
	nearestFirst := slices.Clone(o.placements)
	slices.SortStableFunc(nearestFirst, func(a, b *placement) int { return a.distance(dst) - b.distance(dst) })
	var loss error // of a copy, for which another may make up
	for _, src := range nearestFirst {
		if err == nil && src != dst {
			err = from(src.valid, func(part, to Range) error { return move(dst, to, src, part, cause) })
		}
		if errors.Is(err, ErrLost) {
			loss, err = err, nil
		}
	}
	if err == nil && len(cells) > 0 {
		err = cmp.Or(loss, fmt.Errorf("read %v: %w", cells[0], ErrLost))
	}
	return err
}

// distance returns the number of transfers from p to q. A read from the disk counts as more than any.
func (p *placement) distance(q *placement) int {
	switch {
	case p.onDisk():
		return 3
	case p.context == q.context || p.onHost() && q.onHost():
		return 0
	case p.onHost() || q.onHost():
		return 1
	default:
		return 2
	}
}

// move copies the range from of src to the range to of dst.
func move(dst *placement, to Range, src *placement, from Range, cause string) error {
	if err := cmp.Or(src.settle(Read), dst.settle(Write)); err != nil {
		return err
	}
	d, s := dst.at(to), src.at(from)
	e := src.extent(from)
	switch {
	case dst.onHost() && src.onHost():
		rowcopy.Copy(d.Bytes, d.Pitch, s.Bytes, s.Pitch, e.Width, e.Rows)
		return nil
	case dst.context == src.context && !dst.onDisk():
		return dst.failed("copy", to, dst.context.device.Copy(d.Region, s.Region, e))
	case src.onHost():
		return dst.upload(to, s.Bytes, s.Pitch, cause)
	case dst.onHost():
		return src.download(d.Bytes, d.Pitch, from, cause)
	}
	return moveThroughHost(dst, to, src, from, cause)
}

// moveThroughHost is [move] between two memories of which neither is the host's.
func moveThroughHost(dst *placement, to Range, src *placement, from Range, cause string) error {
	e := src.extent(from)
	step := intmath.Clamp(bounceBytes/e.Width, 1, e.Rows)
	buffer, ok := dst.context.bounces.Get().(*[]byte)
	if !ok || len(*buffer) < step*e.Width {
		buffer = new(make([]byte, step*e.Width))
	}
	defer dst.context.bounces.Put(buffer)
	bounce := *buffer
	for row := 0; row < e.Rows; row += step {
		part := Whole(min(step, e.Rows-row), from.Cols())
		if err := src.download(bounce, e.Width, part.Shift(from.Row0+row, from.Col0), cause); err != nil {
			return err
		}
		if err := dst.upload(part.Shift(to.Row0+row, to.Col0), bounce, e.Width, cause); err != nil {
			return err
		}
	}
	return nil
}

func (p *placement) extent(r Range) Extent { return Extent{r.Cols() * p.object.cell, r.Rows()} }

func (p *placement) failed(what string, r Range, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %s %v: %w", p.context.info.Name, what, r, err)
	}
	return nil
}

func (p *placement) upload(r Range, src []byte, pitch int, cause string) error {
	start := time.Now()
	e := p.extent(r)
	err := p.context.device.Upload(p.at(r).Region, src, pitch, e)
	if err == nil && !p.onHost() {
		p.context.record(kindUpload, cause, r, e.Bytes(), start)
	}
	return p.failed(p.context.wordFor(kindUpload), r, err)
}

func (p *placement) download(dst []byte, pitch int, r Range, cause string) error {
	start := time.Now()
	e := p.extent(r)
	err := p.context.device.Download(dst, pitch, p.at(r).Region, e)
	if err == nil {
		p.context.record(kindDownload, cause, r, e.Bytes(), start)
	}
	if err != nil && p.source != nil {
		return fmt.Errorf("%w: %w", err, ErrLost) // the source has said which file it is
	}
	return p.failed(p.context.wordFor(kindDownload), r, err)
}

// fill gives the cells of r the values of k. It writes a few, and doubles them
// along the first row and then down the rows.
func (p *placement) fill(r Range, k Constant) error {
	if err := p.settle(Write); err != nil {
		return err
	}
	cell := p.object.cell
	write := func(part Range, bits uint64) error {
		var seed [seedBytes + maxCell]byte
		for i := range part.Cols() {
			binary.LittleEndian.PutUint64(seed[i*cell:], bits)
		}
		if p.onHost() {
			copy(p.at(part).Bytes, seed[:part.Cols()*cell])
			return nil
		}
		return p.upload(part, seed[:], seedBytes, causeConstant)
	}
	done := Whole(1, min(r.Cols(), seedBytes/cell)).Shift(r.Row0, r.Col0)
	err := write(done, k.Bits)
	for err == nil && done != r {
		next := done.Shift(0, done.Cols()).intersect(r)
		if next.Empty() {
			next = done.Shift(done.Rows(), 0).intersect(r)
		}
		err = move(p, next, p, Whole(next.Rows(), next.Cols()).Shift(r.Row0, r.Col0), causeConstant)
		done = done.hull(next)
	}
	if err == nil && k.HasOdd {
		err = write(Whole(1, 1).Shift(r.Row0+k.OddRow, r.Col0+k.OddCol), k.OddBits)
	}
	return err
}
