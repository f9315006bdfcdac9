//go:build !linux

package host

import "github.com/daphne-lite/daphne-lite/alloc"

// reserve returns memory that holds n bytes from a multiple of align on.
func reserve(n int) (whole []byte, align int, err error) {
	return make([]byte, n+alloc.Alignment), alloc.Alignment, nil
}

func release([]byte) error { return nil }
