package interp

import (
	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
)

func createList(c *call) value {
	c.unify(c.typ(), 0, len(c.args))
	return value{Type: c.results[0], ref: (&list{items: c.args}).clone()}
}

// ownList returns the first argument as a list that may be changed.
func (c *call) ownList() *list {
	l := c.args[0].ref.(*list)
	if l.refs > 1 {
		return l.clone()
	}
	l.retain()
	return l
}

func appendItem(c *call) value {
	c.unify(c.typ(), 1, 2)
	l := c.ownList()
	l.items = append(l.items, c.args[1].retain())
	return value{Type: c.results[0], ref: l}
}

// itemPosition returns the second argument as a position in the first.
func (c *call) itemPosition() int {
	i := c.int(1)
	if n := len(c.args[0].ref.(*list).items); i < 0 || i >= n {
		c.fail("element %d of a list of %d is %w", i, n, alloc.ErrRange)
	}
	return i
}

func getItem(c *call) value { return c.args[0].ref.(*list).items[c.itemPosition()].retain() }

func replaceItemRule(x *check.Expr, args []check.Type) ([]check.Type, error) {
	types, err := listRule(x, []check.Type{args[0], args[2]})
	return append(types, matrixOf(args[0].Value)), err
}

func replaceItem(c *call) value {
	i := c.itemPosition()
	c.unify(c.typ(), 2, 3)
	l := c.ownList()
	old := l.items[i]
	l.items[i] = c.args[2].retain()
	return c.several(value{Type: c.results[0], ref: l}, old)
}

// removeItem is also how DAPHNE's scripts read an item, and then it spares them the copy of the list.
func removeItem(c *call) value {
	if c.FirstUnused {
		item := getItem(c)
		return c.several(value{Type: c.results[0], ref: &list{refs: 1}}, item)
	}
	i := c.itemPosition()
	l := c.ownList()
	return c.several(value{Type: c.results[0], ref: l}, l.remove(i))
}
