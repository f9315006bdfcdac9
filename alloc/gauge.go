package alloc

// A Gauge is a descriptor that can ask its driver how much memory is left. Unlike
// Info().Memory, that allows for what other programs hold.
type Gauge interface {
	IAllocationDescriptor

	// FreeBytes returns the bytes that the driver could still give now. It is an
	// estimate, and reserves nothing. If the driver does not say, the error wraps
	// [errors.ErrUnsupported].
	FreeBytes() (int, error)
}
