package kernels

// A Report says what an engine has done.
type Report struct {
	Devices       []DeviceReport `json:"devices"`
	HostFallbacks map[string]int `json:"host_fallbacks"` // by operation
}

// A DeviceReport is the part of a [Report] on one device.
type DeviceReport struct {
	Name         string `json:"name"`
	Launches     int    `json:"launches"`
	BytesIn      int    `json:"bytes_in"`
	BytesOut     int    `json:"bytes_out"`
	DriverAllocs int    `json:"driver_allocs"`
	PoolHits     int    `json:"pool_hits"`
	PeakBytes    int    `json:"peak_bytes"` // held from the driver at once, staging aside
	EvictedBytes int    `json:"evicted_bytes"`
	LeakedBytes  int    `json:"leaked_bytes"` // held by matrices that are still open

	// Lost says that a GPU has failed for good. The host has taken over its work, as HostFallbacks counts.
	Lost bool `json:"lost,omitempty"`

	// Only the host has these, once it swaps. They include what went to and from the GPUs.
	DiskBytesRead    int `json:"disk_bytes_read,omitempty"`    // by ranges, from the user's files and temporary ones
	DiskBytesWritten int `json:"disk_bytes_written,omitempty"` // to temporary files
}

// Report returns the counters as they stand.
func (e *Engine) Report() Report {
	r := Report{HostFallbacks: e.inner.Fallbacks()}
	for _, d := range e.inner.Usage() {
		r.Devices = append(r.Devices, DeviceReport{
			Name: d.Name, Launches: d.Launches, BytesIn: d.BytesIn, BytesOut: d.BytesOut, DriverAllocs: d.DriverAllocs,
			PoolHits: d.PoolHits, PeakBytes: d.PeakBytes, EvictedBytes: d.EvictedBytes, LeakedBytes: d.MatrixBytes,
			Lost: d.Lost, DiskBytesRead: d.DiskBytesRead, DiskBytesWritten: d.DiskBytesWritten,
		})
	}
	return r
}
