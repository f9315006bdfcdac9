package alloctest

import (
	"errors"

	"github.com/daphne-lite/daphne-lite/alloc"
)

// Other programs may take and free memory meanwhile, so two answers cannot be compared.
func (s subject) freeBytesLieWithinTheMemory() {
	device, ok := s.device.(alloc.Gauge)
	if !ok {
		return
	}
	free, err := device.FreeBytes()
	if !errors.Is(err, errors.ErrUnsupported) {
		s.must(err)
		all := device.Info().Memory
		if free <= 0 || all != 0 && free > all {
			s.Errorf("%d of %d bytes are free", free, all)
		}
	}
	s.must(device.Close())
	_, err = device.FreeBytes()
	s.refuses("FreeBytes after Close", err, alloc.ErrClosed)
}
