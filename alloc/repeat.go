package alloc

// A Repeater is a [Launcher] that can queue the same launches many times, for less than it
// takes to queue each. On any other, they are launched one by one.
type Repeater interface {
	Launcher

	// Repeat does what calling Launch for each of the launches would, in order, and does all
	// that so many times. It returns how many. It may wait for the work that was queued before.
	// If it refuses a launch, it queues none.
	//
	// If flag is not nil, Repeat waits after each time, and stops if the 8 bytes there are all 0.
	Repeat(launches []Launch, times int, flag *Region) (done int, err error)
}

// A Launch is the arguments of [Launcher.Launch].
type Launch struct {
	Kernel Kernel
	Groups int
	Args   []uint64
}
