// Package numbering finds the position of a value in a list, in constant time.
package numbering

import "slices"

// short is the length up to which searching a list is faster than a map.
const short = 32

// mostKept is the length up to which the map is kept for the next use. A larger one would
// take too long to clear after each shorter list. A neural network of a dozen layers is below it.
const mostKept = 4096

// A List numbers different values in the order in which they are added. Unless it
// is long, reusing it allocates nothing. The zero List is empty.
type List[T comparable] struct {
	values []T
	index  map[T]int // empty while the list is short
}

// Find returns the number of v, or -1.
func (l *List[T]) Find(v T) int {
	if len(l.values) <= short {
		return slices.Index(l.values, v)
	}
	if i, ok := l.index[v]; ok {
		return i
	}
	return -1
}

// At returns the value of a number, which the caller must not change.
func (l *List[T]) At(number int) *T { return &l.values[number] }

// Add returns the number of v, which must be new.
func (l *List[T]) Add(v T) int {
	l.values = append(l.values, v)
	if len(l.values) <= short {
		return len(l.values) - 1
	}
	if l.index == nil {
		l.index = map[T]int{}
	}
	for i := len(l.index); i < len(l.values); i++ {
		l.index[l.values[i]] = i
	}
	return len(l.values) - 1
}

// Number returns the number of v, and adds v if it is new.
func (l *List[T]) Number(v T) (number int, added bool) {
	if i := l.Find(v); i >= 0 {
		return i, false
	}
	return l.Add(v), true
}

// Reset empties the list, and lets go of its values.
func (l *List[T]) Reset() {
	if len(l.values) > mostKept {
		l.index = nil
	} else if len(l.values) > short {
		clear(l.index)
	}
	clear(l.values)
	l.values = l.values[:0]
}
