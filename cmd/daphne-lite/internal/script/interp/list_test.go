package interp

import "testing"

func TestRemovingMovesOnlyTheShorterSide(t *testing.T) {
	const n = 100
	for i := range n {
		l := &list{items: make(valueList, n)}
		addresses := map[uint64]*value{}
		for k := range l.items {
			l.items[k].bits = uint64(k)
			addresses[uint64(k)] = &l.items[k]
		}
		if got := l.remove(i).bits; got != uint64(i) {
			t.Fatalf("remove(%d) gave item %d", i, got)
		}
		moved := 0
		for k, item := range l.items {
			if addresses[item.bits] != &l.items[k] {
				moved++
			}
		}
		if want := min(i, n-1-i); moved != want {
			t.Errorf("remove(%d) moved %d items, want %d", i, moved, want)
		}
	}
}
