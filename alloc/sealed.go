package alloc

import "github.com/daphne-lite/daphne-lite/internal/sealed"

// Sealed is for this module's own engine. Other programs cannot call it, and have no need to.
func (s *Storage) Sealed(sealed.Key) sealed.Storage[*Storage, *Context, Range] {
	return (*sealedStorage)(s)
}

// Sealed is as [Storage.Sealed].
func (c *Context) Sealed(sealed.Key) sealed.Context { return sealed.Context{Team: c.team} }

type sealedStorage Storage

func (s *sealedStorage) Confine(row0, row1 int) bool { return (*Storage)(s).confine(row0, row1) }

func (s *sealedStorage) Discard(host *Context, r Range) error { return (*Storage)(s).discard(host, r) }

func (s *sealedStorage) Restore(host *Context, r Range, memory []byte) error {
	return (*Storage)(s).restore(host, r, memory)
}

func (s *sealedStorage) Extend(old *Storage, r Range) bool { return (*Storage)(s).extend(old, r) }

func (s *sealedStorage) RetainRange(r Range) bool { return (*Storage)(s).retainRange(r) }

func (s *sealedStorage) ReleaseRange(r Range) { (*Storage)(s).releaseRange(r) }
