package gpu

import (
	"encoding/binary"
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/kir"
	"github.com/daphne-lite/daphne-lite/internal/kir/translate"
)

// This file takes a kernel from its description to the device's queue. Writing a kernel
// takes far longer than launching one, so a caller first describes it by a few numbers,
// and it is written only if the cache has none of that description.

// describe adds numbers to the description of the next kernel.
func (q *Queue) describe(numbers ...int) {
	description := q.description // which the loop can keep in registers
	for _, n := range numbers {
		description = binary.AppendUvarint(description, uint64(n))
	}
	q.description = description
}

// launch queues the kernel that has been described, after compiling it if it is new.
func (q *Queue) launch(name string, threads int, l *launch, write func(*generator)) error {
	e := q.e
	q.describe(threads)
	description := append(q.description, name...) //nolint:gocritic // the next line keeps the buffer
	q.description = description[:0]
	generate := func() *kernel {
		code, args := hardware{e.limits, threads}.generate(name, write)
		return &kernel{code: code, args: args, mayMerge: l.pipeline != nil && mayBeMerged(code)}
	}
	var fresh *kernel
	if e.verifying {
		fresh = generate()
	}
	for {
		if found, err := q.launchCached(description, l, fresh); found {
			return e.named(err)
		}
		if fresh == nil {
			fresh = generate()
		}
		if err := e.compile(string(description), *fresh); err != nil {
			return e.named(err)
		}
	}
}

// launchCached queues the kernel of a description, if the cache has it. The lock keeps
// it from being unloaded until then.
func (q *Queue) launchCached(description []byte, l *launch, fresh *kernel) (found bool, err error) {
	e := q.e
	e.mu.Lock()
	defer e.mu.Unlock()
	k := e.kernels.find(description)
	if k == nil {
		return false, nil
	}
	if l.checks {
		if l.faultWord, err = e.arm(q.faultWord(), q.highestTier(l)); err != nil {
			return true, err
		}
	}
	if e.verifying {
		if err := verify(k, fresh, l); err != nil {
			return true, err
		}
	}
	return true, q.dispatch(k, l)
}

// cached returns the kernel of a description, or nil.
func (e *Executor) cached(description []byte) *kernel {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.kernels.find(description)
}

// compile loads a kernel and adds it to the cache. Only those who need the same
// kernel wait for it.
func (e *Executor) compile(description string, k kernel) error {
	_, err, _ := e.compiling.Do(description, func() (_ any, err error) {
		if e.cached([]byte(description)) != nil { // another goroutine has just finished it
			return nil, nil
		}
		if k.loaded, err = e.load(k.code); err != nil {
			return nil, err
		}
		if !e.verifying && !k.mayMerge {
			k.code = nil
		}
		e.mu.Lock()
		evicted := e.kernels.add(description, &k)
		e.mu.Unlock()
		if evicted == nil {
			return nil, nil
		}
		return nil, e.device.(alloc.Unloader).Unload(evicted.loaded)
	})
	return err
}

// An emulator is a device that takes kernels untranslated.
type emulator interface {
	LoadIR(k *kir.Kernel) (alloc.Kernel, error)
}

func (e *Executor) load(k *kir.Kernel) (alloc.Kernel, error) {
	if err := e.collect(k); err != nil {
		return nil, err
	}
	if device, ok := e.device.(emulator); ok {
		return device.LoadIR(k)
	}
	program, err := translate.To(string(e.limits.Dialect), string(e.limits.Driver), k)
	if err != nil {
		return nil, err
	}
	return e.device.Load(alloc.Program(program))
}

// dispatch queues or records a kernel, in several launches if it has more groups than one can
// take. The caller holds the lock.
func (q *Queue) dispatch(k *kernel, l *launch) error {
	e := q.e
	e.words = k.appendArgs(append(e.words[:0], 0), l)
	// If the arguments are too many, the last one is the address of the rest.
	if last := e.limits.Args - 1; len(e.words) > last {
		overflow, err := e.context.Scratch(8 * (len(e.words) - last))
		if err != nil {
			return err
		}
		defer q.release(&overflow)
		if err := e.upload(overflow.Region, e.words[last:]); err != nil {
			return err
		}
		e.words = append(e.words[:last], overflow.Addr)
	}
	if q.paced() {
		return q.launchPaced(k, l.groups)
	}
	for first := 0; first < l.groups; first += e.limits.Groups {
		e.words[0] = uint64(first)
		groups := min(e.limits.Groups, l.groups-first)
		if r := q.recording; r != nil {
			r.launches = append(r.launches, recordedLaunch{k, groups, slices.Clone(e.words), l.tiny && k.mayMerge})
			r.checks = r.checks || l.checks
		} else if err := e.launch(k, groups, e.words); err != nil {
			return err
		}
	}
	return nil
}

func (e *Executor) launch(k *kernel, groups int, args []uint64) error {
	e.launches.Add(1)
	return e.device.Launch(k.loaded, groups, args)
}
