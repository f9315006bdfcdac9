package alloc

import "time"

// An Event is one transfer or eviction.
type Event struct {
	Kind     string // "upload", "download" or "evict"; for the device "disk", "write" or "read"; for "rank N", "send" or "receive"
	Cause    string // "read", "copy on write", "eviction", "fragmentation", "constant" or "close"; of a message, the operation that needs it
	Device   string
	Range    Range // of the storage that first held the cells
	Bytes    int
	Start    time.Time
	Duration time.Duration // as the host saw it
}

// record counts an event that began at start.
func (c *Context) record(kind, cause string, r Range, bytes int, start time.Time) {
	c.mu.Lock()
	switch kind {
	case kindUpload:
		c.counters.BytesIn += bytes
		c.counters.Transfers++
	case kindDownload:
		c.counters.BytesOut += bytes
		c.counters.Transfers++
	case kindEvict:
		c.counters.EvictedBytes += bytes
	}
	c.mu.Unlock()
	if c.options.Observe != nil {
		c.options.Observe(Event{c.wordFor(kind), cause, c.info.Name, r, bytes, start, time.Since(start)})
	}
}

// wordFor returns what a kind of event is called in c.
func (c *Context) wordFor(kind string) string {
	switch {
	case c.isDisk && kind == kindUpload:
		return kindWrite
	case c.isDisk && kind == kindDownload:
		return kindRead
	default:
		return kind
	}
}

// The values of [Event.Kind] and [Event.Cause].
const (
	kindUpload   = "upload"
	kindDownload = "download"
	kindEvict    = "evict"
	kindWrite    = "write"
	kindRead     = "read"

	causeRead          = "read"
	causeUnshare       = "copy on write"
	causeEviction      = "eviction"
	causeFragmentation = "fragmentation"
	causeConstant      = "constant"
	causeClose         = "close"
)
