package alloctest

import (
	"encoding/binary"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/kir"
)

// repeatKeepsTheOrder repeats launches that each multiply a number and add to it, between
// uploads that set it. Any other order or count gives another number.
func (s subject) repeatKeepsTheOrder() {
	device, ok := s.device.(alloc.Repeater)
	if !ok {
		return
	}
	b := kir.NewBuilder("mix", 1)
	b.Store(b.Arg(0), b.Add(b.Times(b.Load(kir.U64, b.Arg(0)), 31), b.Arg(1)))
	k, err := load(device, b.Finish())
	s.must(err)
	const rounds = 12 // more than a backend has batches under way
	out := s.filled(make([]byte, 8*rounds))
	var want []byte
	for round := range uint64(rounds) {
		s.must(device.Upload(alloc.Region{Buffer: out, Offset: len(want)}, binary.LittleEndian.AppendUint64(nil, round), 0, run(8)))
		addr := out.Addr + uint64(len(want))
		launches := []alloc.Launch{{Kernel: k, Groups: 1, Args: []uint64{addr, 1}}, {Kernel: k, Groups: 1, Args: []uint64{addr, round}}}
		s.repeats(device, launches, int(round), nil, int(round))
		s.must(device.Launch(k, 1, []uint64{addr, 7}))
		// A backend may keep what it has made of the launches, but must notice when they change.
		s.repeats(device, launches, 1, nil, 1)
		launches[0].Args[1] = 5
		s.repeats(device, launches, 1, nil, 1)
		n := round
		for range round {
			n = (n*31+1)*31 + round
		}
		n = ((n*31+7)*31+1)*31 + round
		want = binary.LittleEndian.AppendUint64(want, (n*31+5)*31+round)
	}
	good := alloc.Launch{Kernel: k, Groups: 1, Args: []uint64{out.Addr, 1}}
	s.repeats(device, nil, 3, nil, 3)
	_, err = device.Repeat([]alloc.Launch{good, {Kernel: k, Args: good.Args}}, 3, nil)
	s.refuses("Repeat of no groups", err, alloc.ErrRange)
	_, err = device.Repeat([]alloc.Launch{good, {Groups: 1, Args: good.Args}}, 3, nil)
	s.refuses("Repeat of no kernel", err, alloc.ErrClosed)
	_, err = device.Repeat([]alloc.Launch{good}, 3, &alloc.Region{Buffer: out, Offset: out.Size - 4})
	s.refuses("Repeat with a flag past the end", err, alloc.ErrRange)
	s.expect(out, want)
}

// repeatStopsAtTheFlag counts the high half of a flag down, so that its first bytes are always 0.
func (s subject) repeatStopsAtTheFlag() {
	device, ok := s.device.(alloc.Repeater)
	if !ok {
		return
	}
	b := kir.NewBuilder("countDown", 1)
	b.Store(b.Arg(0), b.Sub(b.Load(kir.U64, b.Arg(0)), b.Arg(1)))
	k, err := load(device, b.Finish())
	s.must(err)
	const one = 1 << 32
	out := s.filled(binary.LittleEndian.AppendUint64(make([]byte, 8), 30*one))
	flag := &alloc.Region{Buffer: out, Offset: 8}
	launches := []alloc.Launch{{Kernel: k, Groups: 1, Args: []uint64{out.Addr + 8, one}}}
	s.repeats(device, launches, 0, flag, 0)
	s.repeats(device, launches, 11, flag, 11)
	s.repeats(device, launches, 100, flag, 19)
	s.expect(out, make([]byte, 16))
}

func (s subject) repeats(device alloc.Repeater, launches []alloc.Launch, times int, flag *alloc.Region, want int) {
	s.Helper()
	done, err := device.Repeat(launches, times, flag)
	s.must(err)
	if done != want {
		s.Errorf("Repeat of up to %d times did %d, and not %d", times, done, want)
	}
}
