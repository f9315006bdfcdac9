package kernels

import (
	"cmp"
	"slices"
)

// A Report says what an engine has done.
type Report struct {
	Devices       []DeviceReport `json:"devices"`
	HostFallbacks map[string]int `json:"host_fallbacks"` // by operation

	// Only an engine that has a [World] has these. It gives its own rank, and the command gives them all.
	Ranks    []RankReport   `json:"ranks,omitempty"`
	Gathered map[string]int `json:"gathered,omitempty"` // by operation, the steps for which a rank needed all of a large matrix
}

// A RankReport is the part of a [Report] on one rank.
type RankReport struct {
	Rank          int `json:"rank"`
	BytesSent     int `json:"bytes_sent"`
	BytesReceived int `json:"bytes_received"`
	PeakBytes     int `json:"peak_bytes"` // on the device that held the most
	MessagesSent  int `json:"messages_sent"`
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
	if g := e.World().group(); g != nil {
		traffic := g.Traffic()
		fullest := slices.MaxFunc(r.Devices, func(a, b DeviceReport) int { return cmp.Compare(a.PeakBytes, b.PeakBytes) })
		r.Ranks = []RankReport{{g.Seat().Rank, traffic.Sent, traffic.Received, fullest.PeakBytes, traffic.Messages}}
		r.Gathered = e.inner.Gathered()
	}
	return r
}
