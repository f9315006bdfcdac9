package matrix

import (
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels"
)

// A ledger finds the matrices that a program has forgotten. It holds them weakly
// instead of attaching cleanups, which would run too late for a full device.
type ledger struct {
	tell func(origin string)

	mu        sync.Mutex
	made      int // since the last collection
	sweepAt   int // members
	reclaimed int

	// The user's memory that members keep alive. No pool feels its weight.
	lent, lentAfter int // bytes now, and after the last collection
}

// lentFloor is the growth in wrapped bytes that is not worth a collection.
const lentFloor = 128 << 20

// A member is a matrix, as its scopes know it. Expressions hold its array, so
// that is unreachable only when they are too.
type member struct {
	array   weak.Pointer[kernels.Array]
	storage *alloc.Storage
	cells   alloc.Range
	scope   atomic.Pointer[Scope]
	lender  *alloc.Context // where the memory is, if it is the user's
	lent    int            // bytes of that
	origin  string
}

// admit makes an array a member of s. It closes the array if it cannot.
func (s *Scope) admit(a *kernels.Array, lender *alloc.Context) (*member, error) {
	storage, cells, err := a.Locate(a.Shape().Whole())
	if err != nil {
		return nil, err
	}
	m := &member{array: weak.Make(a), storage: storage, cells: cells, lender: lender}
	if lender != nil {
		m.lent = a.Shape().Cells() * a.Type().Size()
	}
	if s.runtime.ledger.tell != nil {
		m.origin = origin()
	}
	if err := m.join(s); err != nil {
		a.Close()
		return nil, err
	}
	return m, nil
}

// origin returns the position of the nearest caller outside the library.
func origin() string {
	var callers [16]uintptr
	library := reflect.TypeFor[member]().PkgPath()
	for frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])]); ; {
		frame, more := frames.Next()
		if rest, ours := strings.CutPrefix(frame.Function, library); !more || !ours || strings.Contains(rest, "_test.") {
			return fmt.Sprintf("%s:%d", frame.File, frame.Line)
		}
	}
}

func (m *member) join(s *Scope) error {
	r := s.runtime
	r.ledger.mu.Lock()
	defer r.ledger.mu.Unlock()
	if err := s.usable(); err != nil {
		return err
	}
	// Views and constants take no memory from a pool, so no shortage would find them.
	if r.ledger.made++; len(r.root.members) >= r.ledger.sweepAt {
		r.sweep()
	}
	r.borrow(m.lent)
	for m.scope.Store(s); s != nil; s = s.parent {
		if s.members == nil {
			s.members = map[*member]struct{}{}
		}
		s.members[m] = struct{}{}
	}
	return nil
}

// leave takes m out of its scopes, and reports whether it was still in them.
func (m *member) leave() bool {
	s := m.scope.Load()
	s.runtime.ledger.mu.Lock()
	defer s.runtime.ledger.mu.Unlock()
	return m.unlist()
}

func (m *member) unlist() bool {
	_, listed := m.scope.Load().members[m]
	if listed {
		m.scope.Load().runtime.borrow(-m.lent)
	}
	for s := m.scope.Load(); s != nil; s = s.parent {
		delete(s.members, m)
	}
	return listed
}

// borrow counts wrapped bytes. The ledger is locked.
func (r *Runtime) borrow(bytes int) {
	switch r.ledger.lent += bytes; {
	case bytes == 0:
	case r.ledger.lent == 0:
		process().borrowers.Delete(r)
	case r.ledger.lent == bytes:
		process().borrowers.Store(r, nil)
	}
}

func (m *member) close() error {
	if !m.leave() {
		return nil
	}
	err := m.sync()
	if a := m.array.Value(); a != nil {
		a.Close()
	} else {
		m.storage.Release()
	}
	return err
}

// sync brings the user's memory up to date.
func (m *member) sync() error {
	if m.lender == nil {
		return nil
	}
	lease, err := m.storage.Acquire(m.lender, m.cells, alloc.Read)
	if lease.Release(); err != nil {
		return err
	}
	return m.lender.Descriptor().Wait()
}

// owes reports whether the user's memory lacks writes that closing m's place
// would still bring to it.
func (m *member) owes() bool {
	s := m.scope.Load()
	return m.lender != nil && (s.parent != nil || !s.runtime.shared) && m.storage.Missing(m.lender, m.cells) > 0
}

// sweep frees the matrices that Go has found unreachable. The ledger is locked.
func (r *Runtime) sweep() {
	for m := range r.root.members {
		if m.array.Value() == nil && !m.owes() && m.unlist() {
			m.storage.Release()
			if r.ledger.reclaimed++; r.ledger.tell != nil {
				r.ledger.tell(m.origin)
			}
		}
	}
	r.ledger.sweepAt = 2*len(r.root.members) + 1024
}

// Reclaim frees the matrices that the program can no longer reach, which takes a
// garbage collection. A runtime does so by itself when it needs the memory.
func (r *Runtime) Reclaim() {
	runtime.GC()
	r.collected()
}

func (r *Runtime) collected() {
	r.ledger.mu.Lock()
	defer r.ledger.mu.Unlock()
	r.sweep()
	r.ledger.made, r.ledger.lentAfter = 0, r.ledger.lent
}

// reclaimWraps is Reclaim for every runtime that has wrapped memory.
func reclaimWraps() {
	runtime.GC()
	for r := range process().borrowers.Range {
		r.(*Runtime).collected()
	}
}

// overdrawn reports whether the wrapped bytes have doubled since the last collection.
func (r *Runtime) overdrawn() bool {
	r.ledger.mu.Lock()
	defer r.ledger.mu.Unlock()
	return r.ledger.lent > 2*r.ledger.lentAfter+lentFloor
}

// collect reclaims, unless it has since the last matrix was made: streaming
// through a full device must not collect for every block.
func (r *Runtime) collect() {
	r.ledger.mu.Lock()
	made := r.ledger.made
	if r.ledger.mu.Unlock(); made > 0 {
		r.Reclaim()
	}
}
