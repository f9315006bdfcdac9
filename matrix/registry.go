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
	"github.com/daphne-lite/daphne-lite/internal/sealed"
	"github.com/daphne-lite/daphne-lite/kernels"
)

// A registry keeps track of a runtime's matrices, to find those that the program has
// forgotten. It holds them weakly instead of attaching cleanups, which would run too
// late for a full device.
type registry struct {
	forgotten func(origin string) // is Config.Forgotten

	mu        sync.Mutex // also guards the members of every scope
	made      int        // matrices since the last collection
	sweepAt   int        // the number of members at which to look for unreachable ones
	reclaimed int

	// Making a weak pointer takes as long as a small operation, and most matrices are closed
	// soon. So the latest members are held strongly, until a collection or newer ones come.
	young     [16]*member
	nextYoung int

	// Bytes of the user's memory that members keep alive, now and after the last
	// collection. They are in no pool, so no shortage would prompt a collection.
	wrapped, wrappedAfter int
}

// wrappedFloor is the growth in wrapped bytes that is not worth a collection.
const wrappedFloor = 128 << 20

// A member is a matrix, as its scopes know it. The matrix counts as forgotten when
// its array is unreachable, which is only when all expressions that read it are too.
type member struct {
	young   *kernels.Array              // while it is young,
	array   weak.Pointer[kernels.Array] // and afterwards
	youngAt int                         // its position in the registry's list, while it is young
	storage *alloc.Storage
	cells   alloc.Range
	scope   atomic.Pointer[Scope]
	lender  *alloc.Context // that reaches the memory, if that is the user's
	lent    int            // bytes of the user's memory
	origin  string         // the file and line that made it, if Config.Forgotten is set
}

// admit makes an array a member of s. It closes the array if it cannot.
func (s *Scope) admit(a *kernels.Array, lender *alloc.Context) (*member, error) {
	storage, cells, err := a.Locate(a.Shape().Whole())
	if err != nil {
		return nil, err
	}
	m := &member{young: a, storage: storage, cells: cells, lender: lender}
	if lender != nil {
		m.age() // any runtime's collection may look for it
		m.lent = a.Shape().Cells() * a.Type().Size()
	}
	if s.runtime != nil && s.runtime.registry.forgotten != nil {
		m.origin = origin()
	}
	if err := m.join(s); err != nil {
		a.Close()
		return nil, err
	}
	return m, nil
}

// age makes m, if there is one, hold its array weakly.
func (m *member) age() {
	if m != nil && m.young != nil {
		m.array, m.young = weak.Make(m.young), nil
	}
}

// reach returns the array of m, or nil if the program has forgotten it.
func (m *member) reach() *kernels.Array {
	if m.young != nil {
		return m.young
	}
	return m.array.Value()
}

// addYoung lists m in place of the oldest of the young. The registry is locked.
func (g *registry) addYoung(m *member) {
	g.nextYoung = (g.nextYoung + 1) % len(g.young)
	g.young[g.nextYoung].age()
	g.young[g.nextYoung] = m
	m.youngAt = g.nextYoung
}

// ageAll must come before a garbage collection that is to find every forgotten matrix.
func (g *registry) ageAll() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, m := range g.young {
		m.age()
	}
	clear(g.young[:])
}

// origin returns the position of the nearest caller outside the library.
func origin() string {
	var callers [16]uintptr
	library := reflect.TypeFor[member]().PkgPath()
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])])
	for {
		frame, more := frames.Next()
		rest, ours := strings.CutPrefix(frame.Function, library)
		if !more || !ours || strings.Contains(rest, "_test.") {
			return fmt.Sprintf("%s:%d", frame.File, frame.Line)
		}
	}
}

// join lists m in s, and in every scope around it.
func (m *member) join(s *Scope) error {
	if s.runtime == nil {
		return s.errUnmade()
	}
	r := s.runtime
	r.registry.mu.Lock()
	defer r.registry.mu.Unlock()
	if err := s.usable(); err != nil {
		return err
	}
	// Views and constants take no memory from a pool, so no shortage would find them.
	r.registry.made++
	if len(r.root.members) >= r.registry.sweepAt && process().collecting.TryLock() {
		r.sweep()
		process().collecting.Unlock()
	}
	r.countWrapped(m.lent)
	if m.young != nil {
		r.registry.addYoung(m)
	}
	m.scope.Store(s)
	for ; s != nil; s = s.parent {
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
	s.runtime.registry.mu.Lock()
	defer s.runtime.registry.mu.Unlock()
	return m.unlist()
}

// unlist is leave when the registry is locked.
func (m *member) unlist() bool {
	_, listed := m.scope.Load().members[m]
	if listed {
		r := m.scope.Load().runtime
		r.countWrapped(-m.lent)
		if m.young != nil {
			r.registry.young[m.youngAt] = nil
		}
	}
	for s := m.scope.Load(); s != nil; s = s.parent {
		delete(s.members, m)
	}
	return listed
}

// countWrapped adds to the wrapped bytes, and keeps r listed among the process's
// runtimes that have any. The registry is locked.
func (r *Runtime) countWrapped(bytes int) {
	before := r.registry.wrapped
	r.registry.wrapped += bytes
	switch {
	case before == 0 && bytes > 0:
		process().withWraps.Store(r, nil)
	case before > 0 && r.registry.wrapped == 0:
		process().withWraps.Delete(r)
	}
}

func (m *member) close() error {
	if !m.leave() {
		return nil
	}
	err := m.sync()
	if a := m.reach(); a != nil {
		a.Close()
	} else {
		m.storage.Sealed(sealed.Key{}).ReleaseRange(m.cells)
	}
	return err
}

// sync brings the user's memory up to date.
func (m *member) sync() error {
	if m.lender == nil {
		return nil
	}
	lease, err := m.storage.Acquire(m.lender, m.cells, alloc.Read)
	if err != nil {
		return err
	}
	lease.Release()
	return m.lender.Descriptor().Wait()
}

// owes reports whether the user's memory lacks writes that closing m's scope or
// runtime would still bring to it. Such a member must not be reclaimed.
func (m *member) owes() bool {
	s := m.scope.Load()
	return m.lender != nil && (s.parent != nil || !s.runtime.processWide) && m.storage.Missing(m.lender, m.cells) > 0
}

// sweep frees the matrices that Go has found unreachable. The registry is locked.
func (r *Runtime) sweep() {
	for m := range r.root.members {
		if m.reach() == nil && !m.owes() && m.unlist() {
			m.storage.Sealed(sealed.Key{}).ReleaseRange(m.cells)
			r.registry.reclaimed++
			if r.registry.forgotten != nil {
				r.registry.forgotten(m.origin)
			}
		}
	}
	r.registry.sweepAt = 2*len(r.root.members) + 1024
}

// Reclaim frees the matrices that the program can no longer reach, which takes a
// garbage collection. A runtime does so by itself when it needs the memory.
func (r *Runtime) Reclaim() {
	if r.failure() != nil {
		return
	}
	process().collecting.Lock()
	defer process().collecting.Unlock()
	r.registry.ageAll()
	runtime.GC()
	r.collected()
}

// collected does what is due after a garbage collection.
func (r *Runtime) collected() {
	r.registry.mu.Lock()
	defer r.registry.mu.Unlock()
	r.sweep()
	r.registry.made = 0
	r.registry.wrappedAfter = r.registry.wrapped
}

// reclaimWraps is Reclaim for every runtime that has wrapped memory.
func reclaimWraps() {
	process().collecting.Lock()
	defer process().collecting.Unlock()
	runtime.GC()
	for r := range process().withWraps.Range {
		r.(*Runtime).collected()
	}
}

// wrapsHaveDoubled reports whether the wrapped bytes have doubled since the last collection.
func (g *registry) wrapsHaveDoubled() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.wrapped > 2*g.wrappedAfter+wrappedFloor
}

// collect reclaims, unless it has since the last matrix was made: streaming
// through a full device must not collect for every batch.
func (r *Runtime) collect() {
	r.registry.mu.Lock()
	made := r.registry.made
	r.registry.mu.Unlock()
	if made > 0 {
		r.Reclaim()
	}
}
