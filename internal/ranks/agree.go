package ranks

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
)

// ErrDiverged is wrapped by the error of ranks that no longer make the same calls.
var ErrDiverged = errors.New("the ranks have made different calls")

// A Failure is an error that can travel. After an agreement, every rank has the same one.
type Failure struct {
	Rank   int
	Text   string
	Causes []string // the texts of the errors that it wraps
	Order  int      // of several failures, the lowest is reported
	Code   int      // means something to the caller, if it is not 0

	Everywhere bool // whether all the ranks have met it
	Left       bool // whether its rank gave it to [Group.Leave]

	original error // on the rank that met it; after an agreement, only if all did
	agreed   bool
}

// Describe returns err as a failure of the given order and code.
func Describe(err error, order, code int) *Failure {
	f := &Failure{Text: err.Error(), Order: order, Code: code, original: err}
	for pending := []error{err}; len(pending) > 0; pending = pending[1:] {
		f.Causes = append(f.Causes, pending[0].Error())
		switch wrapper := pending[0].(type) { //nolint:errorlint // This is the walk that errors.As would make.
		case interface{ Unwrap() error }:
			pending = append(pending, wrapper.Unwrap())
		case interface{ Unwrap() []error }:
			pending = append(pending, wrapper.Unwrap()...)
		}
		pending = slices.DeleteFunc(pending, func(err error) bool { return err == nil })
	}
	// An error of the system matches these without wrapping them.
	for _, kind := range []error{fs.ErrNotExist, fs.ErrExist, fs.ErrPermission} {
		if errors.Is(err, kind) {
			f.Causes = append(f.Causes, kind.Error())
		}
	}
	return f
}

func (f *Failure) Error() string {
	if f.Everywhere || f.Code != 0 {
		return f.Text
	}
	return fmt.Sprintf("%s (on rank %d)", f.Text, f.Rank)
}

// Is recognises the errors that f wrapped by their texts, since no pointer can travel.
func (f *Failure) Is(target error) bool { return slices.Contains(f.Causes, target.Error()) }

func (f *Failure) Unwrap() error { return f.original }

// IsAgreed reports whether an error has come from an agreement, so that all the ranks have it.
func IsAgreed(err error) bool {
	f, ok := errors.AsType[*Failure](err)
	return ok && f.agreed
}

// LastOrder is the order of an error that is not a [Failure].
const LastOrder = math.MaxInt32

// Fail keeps an error of this rank, if there is one, for the next agreement. Until then the rank
// must go on as the others do, but it need not compute. Of several it keeps the first of the lowest order.
func (g *Group) Fail(err error) {
	if err == nil {
		return
	}
	f, ok := err.(*Failure) //nolint:errorlint // One that is wrapped has more to say.
	if !ok {
		f = Describe(err, LastOrder, 0)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.failure == nil || f.Order < g.failure.Order {
		g.failure = f
	}
}

// Failed reports whether this rank has an error that the others do not know of yet.
func (g *Group) Failed() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.failure != nil
}

// Agree returns once all the ranks have called it, and gives them all the same error: one that
// a rank has kept, or one that wraps [ErrDiverged]. After the latter, every agreement fails at once.
func (g *Group) Agree() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ended != nil {
		g.failure = nil
		return g.ended
	}
	return g.agree(false)
}

// Conclude ends some work that has agreements in it. A rank that fails may come straight here,
// provided that it has skipped no [Group.Note]. The others then learn of that in their next
// agreement, and pass its error to Conclude, which returns it as it is.
func (g *Group) Conclude(err error) error {
	if IsAgreed(err) {
		return err
	}
	g.Fail(err)
	return g.Agree()
}

// Leave is the last agreement, to which a rank brings the error that ends it, if any. Ranks that are
// still at work get that from their next agreement, and from their own Leave. Once all have left,
// they may still use [Group.Collect].
func (g *Group) Leave(err error) error {
	g.Fail(err)
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ended != nil {
		return g.ended
	}
	return g.agree(true)
}

// A status is what a rank tells rank 0 when something is amiss.
type status struct {
	History uint64
	Leaving bool
	Failure *Failure
}

// A verdict is the answer.
type verdict struct {
	Failure  Failure
	Diverged bool
}

func (g *Group) agree(leaving bool) error {
	mine := status{History: g.history, Leaving: leaving, Failure: g.failure}
	g.failure = nil
	if leaving {
		mine.History = ^mine.History
		g.ended = &Failure{Text: "the ranks have been closed", Everywhere: true, agreed: true}
	}
	// The greatest complement is that of the least digest.
	words := [2]uint64{mine.History, ^mine.History}
	if mine.Failure != nil {
		words = [2]uint64{math.MaxUint64, math.MaxUint64}
	}
	if g.seat.Ranks > 1 {
		g.transport.Max(&words)
		g.count(16, 16)
	}
	if words[0] == ^words[1] {
		return nil
	}
	v := g.deliberate(mine)
	f := &v.Failure
	f.agreed = true
	if f.Everywhere && mine.Failure != nil {
		f.original = mine.Failure.original
	}
	if v.Diverged {
		f.Causes = append(f.Causes, ErrDiverged.Error())
		g.ended = f
	}
	return f
}

// deliberate has rank 0 judge the statuses of all. These types always encode and decode.
func (g *Group) deliberate(mine status) (v verdict) {
	encoded, _ := json.Marshal(mine)
	if all := g.collect(encoded); all != nil {
		statuses := make([]status, len(all))
		for rank := range all {
			_ = json.Unmarshal(all[rank], &statuses[rank])
		}
		encoded, _ = json.Marshal(judge(statuses))
	}
	_ = json.Unmarshal(g.broadcast(encoded), &v)
	return v
}

func judge(statuses []status) verdict {
	differing := slices.IndexFunc(statuses, func(s status) bool { return s.History != statuses[0].History })
	var failures []Failure
	for rank, s := range statuses {
		if s.Failure != nil {
			s.Failure.Rank, s.Failure.Left = rank, s.Leaving
			failures = append(failures, *s.Failure)
		}
	}
	if len(failures) == 0 {
		text := fmt.Sprintf("%v: rank %d differs from rank 0", ErrDiverged, differing)
		if statuses[0].Leaving != statuses[differing].Leaving {
			leaver := slices.IndexFunc(statuses, func(s status) bool { return s.Leaving })
			text = fmt.Sprintf("%v: rank %d has ended before the others", ErrDiverged, leaver)
		}
		return verdict{Failure{Text: text, Everywhere: true}, true}
	}
	first := slices.MinFunc(failures, func(a, b Failure) int { return cmp.Compare(a.Order, b.Order) })
	differs := func(f Failure) bool { return f.Text != first.Text || f.Code != first.Code }
	first.Everywhere = len(failures) == len(statuses) && !slices.ContainsFunc(failures, differs)
	return verdict{first, differing >= 0}
}
