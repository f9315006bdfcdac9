package alloc_test

import (
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/sealed"
)

func numbered(i, j int) byte { return byte(7*i + 3*j) }

// numberedStorage returns a storage of bytes that have the values of numbered.
func numberedStorage(host *alloc.Context, rows, cols int) *alloc.Storage {
	s := must(alloc.NewStorage(rows, cols, 1, alloc.Constant{}))
	number(s, host, alloc.Whole(rows, cols))
	return s
}

func number(s *alloc.Storage, host *alloc.Context, r alloc.Range) {
	lease := must(s.Acquire(host, r, alloc.Write))
	defer lease.Release()
	for i := range r.Rows() {
		for j := range r.Cols() {
			lease.Bytes[i*lease.Pitch+j] = numbered(r.Row0+i, r.Col0+j)
		}
	}
}

// expectNumbered checks that the range r of s has the values of numbered from a cell on.
func expectNumbered(t *testing.T, s *alloc.Storage, host *alloc.Context, r alloc.Range, row, col int) {
	t.Helper()
	lease, err := s.Acquire(host, r, alloc.Read)
	if err != nil {
		t.Errorf("read %v: %v", r, err)
		return
	}
	defer lease.Release()
	for i := range r.Rows() {
		for j := range r.Cols() {
			if got, want := lease.Bytes[i*lease.Pitch+j], numbered(row+i, col+j); got != want {
				t.Errorf("cell [%d, %d] of %v is %d, want %d", i, j, r, got, want)
				return
			}
		}
	}
}

func trimmed(c *alloc.Context) alloc.Counters {
	if err := c.Trim(); err != nil {
		panic(err)
	}
	return c.Counters()
}

func TestUsersOfRangesKeepOnlyTheirCells(t *testing.T) {
	const n = 1000
	for name, ranges := range map[string][]alloc.Range{
		"far rows":    {alloc.Whole(1, n), alloc.Whole(1, n).Shift(n-1, 0), alloc.Whole(2, 10).Shift(500, 10), alloc.Whole(2, 15).Shift(501, 15)},
		"far columns": {alloc.Whole(n, 1), alloc.Whole(n, 1).Shift(0, n-1), alloc.Whole(n, 1).Shift(0, n-1)},
	} {
		t.Run(name, func(t *testing.T) {
			host, _ := contexts(t, 0)
			s := numberedStorage(host, n, n)
			for _, r := range ranges {
				s.Sealed(sealed.Key{}).RetainRange(r)
			}
			s.Release()
			if held := trimmed(host).MatrixBytes; held > 4*n {
				t.Errorf("%d bytes are held", held)
			}
			if _, err := s.Acquire(host, alloc.Range{Row0: 9, Row1: 10, Col0: 9, Col1: 10}, alloc.Read); !errors.Is(err, alloc.ErrClosed) {
				t.Errorf("reading a cell that was dropped gave %v", err)
			}
			version := s.Version()
			number(s, host, ranges[0])
			if s.Version() == version {
				t.Error("a write left the version as it was")
			}
			// A user of the whole keeps what is left, although the others go.
			s.Retain()
			for _, r := range ranges {
				s.Sealed(sealed.Key{}).ReleaseRange(r)
				expectNumbered(t, s, host, r, r.Row0, r.Col0)
			}
			touch(s, host, alloc.Range{}, alloc.Read)
			s.Release()
			if s.Retain() || s.Pitch() != 0 || host.Counters().MatrixBytes != 0 {
				t.Errorf("the storage outlives its users: %+v", host.Counters())
			}
		})
	}
}

func TestASurvivorOfASurvivorShrinksAgain(t *testing.T) {
	host, _ := contexts(t, 0)
	s := numberedStorage(host, 1000, 1000)
	rows, row := alloc.Range{Row0: 100, Row1: 200, Col1: 1000}, alloc.Range{Row0: 150, Row1: 151, Col1: 1000}
	s.Sealed(sealed.Key{}).RetainRange(rows)
	s.Release()
	first := trimmed(host).MatrixBytes
	s.Sealed(sealed.Key{}).RetainRange(row)
	defer s.Sealed(sealed.Key{}).ReleaseRange(row)
	s.Sealed(sealed.Key{}).ReleaseRange(rows)
	if second := trimmed(host).MatrixBytes; first > 101_000 || second > 1024 {
		t.Errorf("held %d bytes, and then %d", first, second)
	}
	expectNumbered(t, s, host, row, 150, 0)
}

func TestWhatCompactingLeavesAlone(t *testing.T) {
	const n = 1000
	row := alloc.Whole(1, n)
	// Each case releases the parent, and returns a range of a storage that survives it.
	for name, survive := range map[string]func(*testing.T, *alloc.Context, *alloc.Storage) (*alloc.Storage, alloc.Range){
		"a large survivor": func(_ *testing.T, host *alloc.Context, s *alloc.Storage) (*alloc.Storage, alloc.Range) {
			defer s.Release()
			return must(s.Clone(host, alloc.Whole(n/4, n))), alloc.Whole(n/4, n)
		},
		"views that cross": func(t *testing.T, _ *alloc.Context, s *alloc.Storage) (*alloc.Storage, alloc.Range) {
			defer s.Release()
			s.Sealed(sealed.Key{}).RetainRange(alloc.Whole(n, 1))
			t.Cleanup(func() { s.Sealed(sealed.Key{}).ReleaseRange(alloc.Whole(n, 1)) })
			s.Sealed(sealed.Key{}).RetainRange(row)
			return s, row
		},
		"wrapped memory": func(_ *testing.T, _ *alloc.Context, s *alloc.Storage) (*alloc.Storage, alloc.Range) {
			s.Release()
			wrapped := must(alloc.Wrap(make([]byte, n*n), n, n, 1, n))
			defer wrapped.Release()
			wrapped.Sealed(sealed.Key{}).RetainRange(row)
			return wrapped, row
		},
	} {
		t.Run(name, func(t *testing.T) {
			host, _ := contexts(t, 0)
			s, r := survive(t, host, numberedStorage(host, n, n))
			defer s.Sealed(sealed.Key{}).ReleaseRange(r)
			address := func() *byte {
				lease := must(s.Acquire(host, r, alloc.Read))
				defer lease.Release()
				return &lease.Bytes[0]
			}
			before := address()
			trimmed(host)
			if address() != before {
				t.Error("the cells have moved")
			}
		})
	}
}

func TestALeasedSurvivorIsCompactedAfterItsLease(t *testing.T) {
	host, _ := contexts(t, 0)
	s := numberedStorage(host, 1000, 1000)
	row := must(s.Clone(host, alloc.Whole(1, 1000)))
	defer row.Release()
	s.Release()
	lease := must(row.Acquire(host, alloc.Whole(1, 1000), alloc.Read))
	during := trimmed(host).MatrixBytes
	lease.Release()
	if after := trimmed(host).MatrixBytes; during < 1_000_000 || after > 1024 {
		t.Errorf("held %d bytes during the lease, and %d after it", during, after)
	}
}

func TestAnIdleSurvivorIsCompactedInEachMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host, device := contexts(t, 0)
		s := numberedStorage(host, 4000, 1000)
		touch(s, device, alloc.Whole(4000, 1000), alloc.Read)
		column := must(s.Clone(host, alloc.Range{Row1: 4000, Col0: 5, Col1: 6}))
		defer column.Release()
		s.Release()
		time.Sleep(20 * time.Second)
		for _, c := range []*alloc.Context{host, device} {
			if got := c.Counters(); got.HeldBytes > 2<<20 || column.Missing(c, alloc.Whole(4000, 1)) != 0 || got.Transfers > 1 {
				t.Errorf("%s: %+v", c.Descriptor().Info().Name, got)
			}
		}
		expectNumbered(t, column, host, alloc.Whole(4000, 1), 0, 5)
	})
}

func TestSurvivorsAreUsedWhileTheyAreCompacted(t *testing.T) {
	host, device := contexts(t, 0)
	for range 30 {
		s := numberedStorage(host, 200, 500)
		var users sync.WaitGroup
		for i := range 3 {
			r := alloc.Whole(2, 500).Shift(50*i, 0)
			s.Sealed(sealed.Key{}).RetainRange(r)
			users.Go(func() {
				defer s.Sealed(sealed.Key{}).ReleaseRange(r)
				for range 10 {
					touch(s, device, r, alloc.ReadWrite)
					trimmed(device)
					expectNumbered(t, s, host, r, r.Row0, 0)
					trimmed(host)
				}
			})
		}
		s.Release()
		users.Wait()
	}
	if left := host.Counters().MatrixBytes + device.Counters().MatrixBytes; left != 0 {
		t.Errorf("%d bytes are left", left)
	}
}

func TestTheRowsBelowAStorageAreClaimedOnce(t *testing.T) {
	host, _ := contexts(t, 0)
	short := numberedStorage(host, 100, 10)
	defer short.Release()
	longer := func() *alloc.Storage { return must(alloc.NewStorage(101, 10, 1, alloc.Constant{})) }
	first, second := longer(), longer()
	defer second.Release()
	if !first.Sealed(sealed.Key{}).Extend(short, alloc.Whole(100, 10)) || second.Sealed(sealed.Key{}).Extend(short, alloc.Whole(100, 10)) {
		t.Fatal("the rows did not go to the first storage alone")
	}
	last := alloc.Range{Row0: 100, Row1: 101, Col1: 10}
	number(first, host, last)
	expectNumbered(t, first, host, alloc.Whole(101, 10), 0, 0)
	first.Release()
	if !second.Sealed(sealed.Key{}).Extend(short, alloc.Whole(100, 10)) {
		t.Fatal("the rows of a released storage could not be claimed again")
	}
	if k, ok := second.Constant(last); !ok || k.Bits != 0 {
		t.Errorf("the new row is %+v, %v; want zeros", k, ok)
	}
}

// A storage cannot move while it is written, and a lease cannot move at all.
func TestWritingOldAndNewRowsAtOnceSparesTheShorterStorage(t *testing.T) {
	host, _ := contexts(t, 0)
	short := numberedStorage(host, 100, 10)
	defer short.Release()
	long := must(alloc.NewStorage(101, 10, 1, alloc.Constant{}))
	defer long.Release()
	long.Sealed(sealed.Key{}).Extend(short, alloc.Whole(100, 10))
	touch(long, host, alloc.Whole(101, 10), alloc.Read)
	reader := must(short.Acquire(host, alloc.Whole(100, 10), alloc.Read))
	bottom := must(long.Acquire(host, alloc.Range{Row0: 100, Row1: 101, Col1: 10}, alloc.ReadWrite))
	top := must(long.Acquire(host, alloc.Whole(1, 10), alloc.ReadWrite))
	top.Bytes[1], bottom.Bytes[1] = 200, 201
	top.Release()
	bottom.Release()
	all := must(long.Acquire(host, alloc.Whole(101, 10), alloc.Read))
	if all.Bytes[1] != 200 || all.Bytes[100*all.Pitch+1] != 201 || reader.Bytes[1] != numbered(0, 1) {
		t.Errorf("the cells are %d, %d and %d", all.Bytes[1], all.Bytes[100*all.Pitch+1], reader.Bytes[1])
	}
	all.Release()
	reader.Release()
	expectNumbered(t, short, host, alloc.Whole(100, 10), 0, 0)
}
