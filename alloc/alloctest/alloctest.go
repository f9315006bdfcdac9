// Package alloctest checks implementations of [alloc.IAllocationDescriptor], and
// has a fake device for testing the code above them.
package alloctest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/kir"
	"github.com/daphne-lite/daphne-lite/internal/kir/translate"
)

// TestDescriptor checks the devices that open returns against the contract of
// [alloc.IAllocationDescriptor] and, if they implement them, of [alloc.Launcher],
// [alloc.Unloader], [alloc.Repeater] and [alloc.Gauge].
// Each check opens a device, which needs 128 MiB, and closes it.
func TestDescriptor(t *testing.T, open func(*testing.T) alloc.IAllocationDescriptor) {
	for _, c := range []struct {
		name string
		run  func(subject)
	}{
		{"BuffersAreAlignedAndApart", subject.buffersAreAlignedAndApart},
		{"UploadSparesNeighbours", subject.uploadSparesNeighbours},
		{"UploadedBytesMayBeReused", subject.uploadedBytesMayBeReused},
		{"RandomTransfersMatchAModel", subject.randomTransfers},
		{"LargeTransfers", subject.largeTransfers},
		{"FreeLetsQueuedWorkFinish", subject.freeLetsQueuedWorkFinish},
		{"TooLargeIsNoMemory", subject.tooLargeIsNoMemory},
		{"OutOfBoundsIsRefused", subject.outOfBoundsIsRefused},
		{"ConcurrentUse", subject.concurrentUse},
		{"Close", subject.closing},
		{"KernelsSeeTheirOwnMoment", subject.kernelsSeeTheirOwnMoment},
		{"UnloadLetsQueuedLaunchesFinish", subject.unloadLetsQueuedLaunchesFinish},
		{"RepeatKeepsTheOrder", subject.repeatKeepsTheOrder},
		{"RepeatStopsAtTheFlag", subject.repeatStopsAtTheFlag},
		{"LoadsOverlapOtherCalls", subject.loadsOverlapOtherCalls},
		{"FreeBytesLieWithinTheMemory", subject.freeBytesLieWithinTheMemory},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := subject{t, open(t)}
			defer func() { s.must(s.device.Close()) }()
			c.run(s)
		})
	}
}

type subject struct {
	*testing.T
	device alloc.IAllocationDescriptor
}

func (s subject) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s subject) refuses(what string, err, want error) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Errorf("%s: got error %v, want %v", what, err, want)
	}
}

// run returns the extent of n bytes in one row.
func run(n int) alloc.Extent { return alloc.Extent{Width: n, Rows: 1} }

func (s subject) filled(content []byte) *alloc.Buffer {
	s.Helper()
	b, err := s.device.Alloc(len(content))
	s.must(err)
	s.must(s.device.Upload(alloc.Region{Buffer: b}, content, 0, run(len(content))))
	return b
}

func (s subject) expect(b *alloc.Buffer, want []byte) {
	s.Helper()
	got := make([]byte, b.Size)
	s.must(s.device.Download(got, 0, alloc.Region{Buffer: b}, run(b.Size)))
	s.same(got, want)
}

func (s subject) same(got, want []byte) {
	s.Helper()
	if bytes.Equal(got, want) {
		return
	}
	for i := range want {
		if got[i] != want[i] {
			s.Fatalf("byte %d of %d is %#x, want %#x", i, len(want), got[i], want[i])
		}
	}
}

func noise(seed byte, n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func (s subject) buffersAreAlignedAndApart() {
	var buffers []*alloc.Buffer
	for i, n := range []int{1, 255, 256, 4097, 3 << 20} {
		b := s.filled(noise(byte(i), n))
		if b.Size != n || b.Addr%alloc.Alignment != 0 || (len(b.Bytes) == n) != s.device.Info().Host {
			s.Errorf("Alloc(%d) gave %d bytes at %#x, %d of them on the host", n, b.Size, b.Addr, len(b.Bytes))
		}
		buffers = append(buffers, b)
	}
	for i, b := range buffers {
		s.expect(b, noise(byte(i), b.Size))
		s.must(s.device.Free(b))
	}
}

func (s subject) uploadSparesNeighbours() {
	b := s.filled([]byte("............"))
	s.must(s.device.Upload(alloc.Region{Buffer: b, Offset: 1, Pitch: 4}, []byte("ab-cd-ef"), 3, alloc.Extent{Width: 2, Rows: 3}))
	s.must(s.device.Upload(alloc.Region{Buffer: b}, nil, 0, alloc.Extent{Width: 0, Rows: 3}))
	s.expect(b, []byte(".ab..cd..ef."))
}

func (s subject) uploadedBytesMayBeReused() {
	data := []byte{1, 2, 3}
	b := s.filled(data)
	clear(data)
	s.expect(b, []byte{1, 2, 3})
}

// copyRows is the model of every transfer.
func copyRows(dst []byte, dstPitch int, src []byte, srcPitch int, e alloc.Extent) {
	for i := range e.Rows {
		copy(dst[i*dstPitch:][:e.Width], src[i*srcPitch:])
	}
}

func (s subject) randomTransfers() {
	const size = 1 << 16
	random := rand.New(rand.NewPCG(1, 2))
	models := [2][]byte{noise(1, size), noise(2, size)}
	buffers := [2]*alloc.Buffer{s.filled(models[0]), s.filled(models[1])}
	for step := range 300 {
		unit := 1 << random.IntN(4) // the size of a cell
		e := alloc.Extent{Width: unit * (1 + random.IntN(9)), Rows: 1 + random.IntN(1+step)}
		region := func(i int) alloc.Region {
			return alloc.Region{Buffer: buffers[i], Offset: unit * random.IntN(1000), Pitch: e.Width + unit*random.IntN(3)}
		}
		i := random.IntN(2)
		r, other := region(i), region(1-i)
		host := noise(byte(step), e.Rows*other.Pitch)
		switch random.IntN(3) {
		case 0:
			s.must(s.device.Upload(r, host, other.Pitch, e))
			copyRows(models[i][r.Offset:], r.Pitch, host, other.Pitch, e)
		case 1:
			s.must(s.device.Copy(r, other, e))
			copyRows(models[i][r.Offset:], r.Pitch, models[1-i][other.Offset:], other.Pitch, e)
		default:
			want := bytes.Clone(host)
			copyRows(want, other.Pitch, models[i][r.Offset:], r.Pitch, e)
			s.must(s.device.Download(host, other.Pitch, r, e))
			s.same(host, want)
		}
	}
	s.expect(buffers[0], models[0])
	s.expect(buffers[1], models[1])
}

// largeTransfers are larger than a staging ring, and have rows larger than a part of one.
func (s subject) largeTransfers() {
	const size = 44 << 20
	model, data := noise(1, size), noise(2, size)
	b := s.filled(model)
	for _, e := range []alloc.Extent{{Width: 9<<20 + 4, Rows: 4}, {Width: 1000, Rows: 40_000}} {
		r := alloc.Region{Buffer: b, Offset: 8, Pitch: e.Width + 12}
		s.must(s.device.Upload(r, data, e.Width+4, e))
		copyRows(model[r.Offset:], r.Pitch, data, e.Width+4, e)
		got, want := make([]byte, e.Bytes()), make([]byte, e.Bytes())
		s.must(s.device.Download(got, e.Width, r, e))
		copyRows(want, e.Width, data, e.Width+4, e)
		s.same(got, want)
	}
	for _, copied := range []int{4 << 20, 3<<20 + 12, 3<<20 + 1} {
		const to = size / 2
		s.must(s.device.Copy(alloc.Region{Buffer: b, Offset: to}, alloc.Region{Buffer: b, Offset: copied % 16}, run(copied)))
		copy(model[to:], model[copied%16:][:copied])
	}
	s.expect(b, model)
}

func (s subject) freeLetsQueuedWorkFinish() {
	data := noise(1, 1<<20)
	src, dst := s.filled(data), s.filled(make([]byte, len(data)))
	s.must(s.device.Copy(alloc.Region{Buffer: dst}, alloc.Region{Buffer: src}, run(len(data))))
	s.must(s.device.Free(src))
	s.filled(noise(2, len(data)))
	s.expect(dst, data)
}

func (s subject) tooLargeIsNoMemory() {
	_, err := s.device.Alloc(1 << 55)
	s.refuses("Alloc of 32 PiB", err, alloc.ErrNoMemory)
	s.expect(s.filled([]byte("still works")), []byte("still works"))
}

func (s subject) outOfBoundsIsRefused() {
	b := s.filled([]byte("12345678"))
	host := make([]byte, 64)
	for _, c := range []struct {
		offset, pitch int
		extent        alloc.Extent
	}{{1, 0, run(8)}, {-1, 0, run(1)}, {0, 4, alloc.Extent{Width: 2, Rows: 3}}, {0, 1, alloc.Extent{Width: 2, Rows: 2}}} {
		r := alloc.Region{Buffer: b, Offset: c.offset, Pitch: c.pitch}
		s.refuses("Upload", s.device.Upload(r, host, 8, c.extent), alloc.ErrRange)
		s.refuses("Download", s.device.Download(host, 8, r, c.extent), alloc.ErrRange)
		s.refuses("Copy", s.device.Copy(r, alloc.Region{Buffer: s.filled(host), Pitch: 8}, c.extent), alloc.ErrRange)
	}
	s.refuses("Upload from a short slice", s.device.Upload(alloc.Region{Buffer: b}, host[:3], 0, run(4)), alloc.ErrRange)
	s.expect(b, []byte("12345678"))
}

func (s subject) concurrentUse() {
	var workers sync.WaitGroup
	for worker := range 8 {
		workers.Go(func() {
			for round := range 10 {
				want := noise(byte(worker*10+round), 5000)
				got := make([]byte, len(want))
				b, err := s.device.Alloc(len(want))
				if err == nil {
					r := alloc.Region{Buffer: b}
					err = errors.Join(s.device.Upload(r, want, 0, run(len(want))), s.device.Wait(),
						s.device.Download(got, 0, r, run(len(got))), s.device.Free(b))
				}
				if err != nil || !bytes.Equal(got, want) {
					s.Errorf("worker %d, round %d: wrong content, or error %v", worker, round, err)
				}
			}
		})
	}
	workers.Wait()
}

func (s subject) closing() {
	r := alloc.Region{Buffer: s.filled([]byte("left open"))}
	host := make([]byte, 1)
	s.must(s.device.Close())
	_, err := s.device.Alloc(1)
	s.refuses("Alloc", err, alloc.ErrClosed)
	s.refuses("Upload", s.device.Upload(r, host, 0, run(1)), alloc.ErrClosed)
	s.refuses("Download", s.device.Download(host, 0, r, run(1)), alloc.ErrClosed)
	s.refuses("Wait", s.device.Wait(), alloc.ErrClosed)
	s.refuses("Free", s.device.Free(r.Buffer), alloc.ErrClosed)
}

// kernelsSeeTheirOwnMoment checks that a kernel sees the uploads queued before it, and
// none after. It alternates small uploads and launches with no wait.
// Launch i writes the uploaded word plus each thread's number to its own row.
func (s subject) kernelsSeeTheirOwnMoment() {
	const threads, groups, launches = 32, 3, 500
	device, ok := s.device.(alloc.Launcher)
	if !ok {
		return
	}
	b := kir.NewBuilder("stamp", threads)
	thread := b.Add(b.Times(b.Group(), threads), b.Thread())
	b.Store(b.Add(b.Arg(1), b.Times(b.Convert(kir.U64, thread), 4)), b.Add(b.Load(kir.U32, b.Arg(0)), thread))
	k, err := load(device, b.Finish())
	s.must(err)
	in, out := s.filled(make([]byte, 4)), s.filled(make([]byte, 4*threads*groups*launches))
	var want []byte
	args := []uint64{in.Addr, 0}
	for i := range uint32(launches) {
		s.must(device.Upload(alloc.Region{Buffer: in}, binary.LittleEndian.AppendUint32(nil, 1000*i), 0, run(4)))
		args[1] = out.Addr + uint64(len(want))
		s.must(device.Launch(k, groups, args))
		for t := range uint32(threads * groups) {
			want = binary.LittleEndian.AppendUint32(want, 1000*i+t)
		}
	}
	s.expect(out, want)
	s.refuses("Launch of no groups", device.Launch(k, 0, args), alloc.ErrRange)
	s.refuses("Launch with too few arguments", device.Launch(k, 1, args[:1]), alloc.ErrRange)
}

// BenchmarkTransfers measures uploads from and downloads to ordinary Go memory.
func BenchmarkTransfers(b *testing.B, device alloc.IAllocationDescriptor) {
	for _, size := range []struct {
		name  string
		bytes int
	}{{"64B", 64}, {"1MiB", 1 << 20}, {"1GiB", 1 << 30}} {
		buffer, err := device.Alloc(size.bytes)
		if err != nil {
			b.Fatal(err)
		}
		r := alloc.Region{Buffer: buffer}
		host := bytes.Repeat([]byte{1}, size.bytes)
		measure := func(name string, transfer func() error) {
			b.Run(name+"/"+size.name, func(b *testing.B) {
				b.SetBytes(int64(size.bytes))
				for b.Loop() {
					if err := errors.Join(transfer(), device.Wait()); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
		measure("upload", func() error { return device.Upload(r, host, 0, run(size.bytes)) })
		measure("download", func() error { return device.Download(host, 0, r, run(size.bytes)) })
		if err := device.Free(buffer); err != nil {
			b.Fatal(err)
		}
	}
}

// load gives k to a device in the form that it takes.
func load(device alloc.Launcher, k *kir.Kernel) (alloc.Kernel, error) {
	if fake, ok := device.(interface {
		LoadIR(*kir.Kernel) (alloc.Kernel, error)
	}); ok {
		return fake.LoadIR(k)
	}
	limits := device.Limits()
	program, err := translate.To(string(limits.Dialect), string(limits.Driver), k)
	if err != nil {
		return nil, err
	}
	return device.Load(alloc.Program(program))
}
