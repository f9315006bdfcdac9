// Package profile collects an engine's events, and writes them as statistics by
// script line or as a trace.
package profile

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/bytesize"
	"github.com/daphne-lite/daphne-lite/kernels"
)

// A Profile is safe for concurrent use while it collects.
type Profile struct {
	position func(kernels.Site) string
	contexts func() []*alloc.Context
	tracing  bool
	start    time.Time

	mu      sync.Mutex
	rows    map[rowKey]*row
	events  []event
	dropped int
	pools   alloc.Counters // of all devices, after the last kernel
}

type event struct {
	site kernels.Site
	alloc.Event
}

// A rowKey is a kernel at a site. With no kernel, it stands for the transfers at the
// site that no kernel has followed yet.
type rowKey struct {
	site   kernels.Site
	kernel string
}

// A row is a line of the statistics.
type row struct {
	site         kernels.Site
	name, device string
	time         time.Duration
	count        int // of kernels
	in, out      int // bytes uploaded and downloaded
	allocs, hits int // requests that the driver served, and that a pool did
	bytes        int // the most in use after a kernel
}

// mostEvents bounds the memory of a trace.
const mostEvents = 2_000_000

// New returns a profile that keeps each event only if it is tracing.
func New(position func(kernels.Site) string, contexts func() []*alloc.Context, tracing bool) *Profile {
	return &Profile{position: position, contexts: contexts, tracing: tracing, start: time.Now(), rows: map[rowKey]*row{}}
}

// Observe is for [kernels.Config.Observe].
func (p *Profile) Observe(site kernels.Site, e alloc.Event) {
	var pools alloc.Counters
	if e.Kind == "kernel" { // during the other events, the contexts are locked
		for _, c := range p.contexts() {
			n := c.Counters()
			pools.DriverAllocs += n.DriverAllocs
			pools.PoolHits += n.PoolHits
			pools.LiveBytes += n.LiveBytes
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.tracing && len(p.events) < mostEvents {
		p.events = append(p.events, event{site, e})
	} else {
		p.dropped++
	}
	key := rowKey{site: site}
	if e.Kind == "kernel" {
		key.kernel = e.Cause
	}
	r := p.rows[key]
	if r == nil {
		r = &row{site: site, name: cmp.Or(key.kernel, e.Kind)}
		p.rows[key] = r
	}
	r.device = e.Device
	r.time += e.Duration
	switch e.Kind {
	case "upload":
		r.in += e.Bytes
	case "download":
		r.out += e.Bytes
	case "kernel":
		p.countKernel(r, pools)
	}
}

// countKernel adds a run to the row of a kernel, along with the transfers that came
// before it at its site, and whatever the pools did since the last kernel.
func (p *Profile) countKernel(r *row, pools alloc.Counters) {
	if transfers := p.rows[rowKey{site: r.site}]; transfers != nil {
		r.time += transfers.time
		r.in += transfers.in
		r.out += transfers.out
		delete(p.rows, rowKey{site: r.site})
	}
	r.count++
	r.bytes = max(r.bytes, pools.LiveBytes)
	r.allocs += pools.DriverAllocs - p.pools.DriverAllocs
	r.hits += pools.PoolHits - p.pools.PoolHits
	p.pools = pools
}

// WriteStatistics writes a table of the costliest operations.
func (p *Profile) WriteStatistics(out io.Writer) error {
	const mostRows = 25
	rows := slices.SortedFunc(maps.Values(p.rows), func(a, b *row) int {
		return cmp.Or(cmp.Compare(b.time, a.time), cmp.Compare(a.site, b.site), cmp.Compare(a.name, b.name))
	})
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "operations\tseconds\tcount\taverage\tplace\tdevice\tuploaded\tdownloaded\tdriver allocs\tpool hits\tin use")
	for _, r := range rows[:min(len(rows), mostRows)] {
		fmt.Fprintf(w, "%.48s\t%.6f\t%d\t%.6f\t%s\t%s\t%s\t%s\t%d\t%d\t%s\n", r.name, r.time.Seconds(), r.count, r.time.Seconds()/float64(max(r.count, 1)),
			p.position(r.site), r.device, bytesize.Format(r.in), bytesize.Format(r.out), r.allocs, r.hits, bytesize.Format(r.bytes))
	}
	if len(rows) > mostRows {
		fmt.Fprintf(w, "and %d cheaper places\n", len(rows)-mostRows)
	}
	return w.Flush()
}

// WriteTrace writes a Chrome trace. If others is not nil, this process is rank 0, and those are
// what [Profile.WriteEvents] has written on the other ranks.
func (p *Profile) WriteTrace(out io.Writer, others [][]byte) error {
	name := "daphne-lite"
	if others != nil {
		name = "rank 0"
	}
	w := bufio.NewWriter(out) // which keeps its first error for Flush
	fmt.Fprintf(w, `{"otherData":{"dropped_events":%d},"traceEvents":[`, p.dropped)
	err := p.WriteEvents(w, 0, name)
	for _, events := range others {
		fmt.Fprintf(w, ",%s", events)
	}
	fmt.Fprintln(w, "]}")
	return cmp.Or(err, w.Flush())
}

// WriteEvents writes the events of a process, with commas between them, and a track for each device and kind.
func (p *Profile) WriteEvents(out io.Writer, process int, name string) error {
	type object = map[string]any
	w := bufio.NewWriter(out)
	encoder := json.NewEncoder(w)
	tracks := map[string]int{}
	positions := map[kernels.Site]string{} // each takes a scan of the script to work out
	err := encoder.Encode(object{"ph": "M", "pid": 1 + process, "name": "process_name", "args": object{"name": name}})
	add := func(o object) {
		o["pid"] = 1 + process
		err = cmp.Or(err, w.WriteByte(','), encoder.Encode(o))
	}
	for _, e := range p.events {
		track := e.Device + " " + e.Kind
		if tracks[track] == 0 {
			tracks[track] = len(tracks) + 1
			add(object{"ph": "M", "tid": tracks[track], "name": "thread_name", "args": object{"name": track}})
		}
		if positions[e.site] == "" {
			positions[e.site] = p.position(e.site)
		}
		name := e.Kind
		args := object{"range": e.Range.String(), "bytes": e.Bytes, "line": positions[e.site], "cause": e.Cause}
		switch e.Kind {
		case "kernel":
			name = e.Cause
		case "send", "receive":
			args["peer"] = e.Device
		}
		add(object{
			"ph": "X", "tid": tracks[track], "name": name, "cat": e.Kind, "args": args,
			"ts": float64(e.Start.Sub(p.start)) / 1e3, "dur": float64(e.Duration) / 1e3,
		})
	}
	return cmp.Or(err, w.Flush())
}
