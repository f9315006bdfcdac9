package matfile

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/daphne-lite/daphne-lite/internal/ranks"
)

// This file has what is common to the formats that hold several arrays.

// An ArrayInfo describes an array as its file has it.
type ArrayInfo struct {
	Name string
	Dims []int
	Type string
}

// List describes the arrays in a file, in the file's order. It reads no cells.
func List(ctx context.Context, path string) ([]ArrayInfo, error) {
	arrays, err := listFile(ctx, path)
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", path, withoutPath(explainDamage(err)))
	}
	return arrays, nil
}

func listFile(ctx context.Context, path string) ([]ArrayInfo, error) {
	f, _, err := formatOf(path)
	if err != nil {
		return nil, err
	}
	if f.list == nil {
		return nil, bad("only .npy, .npz, .safetensors and .parquet files have arrays to list")
	}
	in, err := openInput(ctx, path, nil)
	if err != nil {
		return nil, err
	}
	defer in.close()
	return f.list(in)
}

// An extent is the bytes of a file that belong to a named array.
type extent struct {
	name       string
	start, end int64
}

// checkExtents returns an error if one of them reaches outside the bytes from start to end,
// or two overlap. Overlapping is how a small file poses as a huge one.
func checkExtents(extents []extent, start, end int64) error {
	inOrder := func(a, b extent) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.end, b.end)) }
	previous := extent{end: start}
	for _, e := range slices.SortedFunc(slices.Values(extents), inOrder) {
		switch {
		case e.start < start || e.end < e.start:
			return bad("the offsets of %.80q, %d and %d, are impossible", e.name, e.start, e.end)
		case e.end > end:
			return bad("the file is cut short, or its offsets are wrong: %.80q would end %d bytes too late", e.name, e.end-end)
		case e.start < previous.end:
			return bad("the bytes of %.80q and %.80q overlap", previous.name, e.name)
		}
		previous = e
	}
	return nil
}

func namesOf(extents []extent) []string {
	names := make([]string, len(extents))
	for i, e := range extents {
		names[i] = e.name
	}
	return names
}

func checkDistinct(names []string) error {
	seen := make(map[string]bool, len(names))
	for _, name := range names {
		if seen[name] {
			return bad("the name %.80q is used twice", name)
		}
		seen[name] = true
	}
	return nil
}

// pickArray returns the position of the wanted name, or of the only one if none is wanted.
func pickArray(names []string, wanted string) (int, error) {
	switch {
	case len(names) == 0:
		return 0, bad("it holds no arrays")
	case wanted == "" && len(names) == 1:
		return 0, nil
	case wanted == "":
		return 0, bad("it holds %d arrays, so name the one to read: %s", len(names), quoteSome(names, arrayNameWidth))
	case !slices.Contains(names, wanted):
		return 0, bad("it has no array named %.80q, only %s", wanted, quoteSome(names, arrayNameWidth))
	}
	return slices.Index(names, wanted), nil
}

// arrayNameWidth is how many characters of an array's name a list in a message shows.
const arrayNameWidth = 200

// quoteSome lists names for a message, each cut to width characters. A file may have thousands.
func quoteSome(names []string, width int) string {
	const most = 50
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, fmt.Sprintf("%.*q", width, name))
	}
	list := strings.Join(quoted, ", ")
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", list, len(names)-most)
	}
	return list
}

// inArray adds an array's name to an error, which may be nil.
func inArray(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("array %.80q: %w", name, explainDamage(err))
}

// An Entry is a matrix to save under a name.
type Entry struct {
	Name string
	Type Type
	Shape

	// Lend calls use with the rows from first up to end, in one grid or in several, from the
	// top down, and returns its first error. It may be called more than once. Only one entry
	// is borrowed at a time, so the host need not hold them all.
	Lend func(first, end int, use func(Grid) error) error

	// Room, unless it is 0, is the number of bytes that are free. A format's buffers keep well below it.
	Room int

	// Group is the ranks that save the matrix together, or nil. Unless they each have all of it, Shards is
	// the row at which each one's shard starts, and then the number of rows. All must then call Lend together.
	Group  *ranks.Group
	Shards []int

	// LendShard is Lend for rows that this rank has. The others need not call it.
	LendShard func(first, end int, use func(Grid) error) error

	shard *rowRange // If it is set, the other rows are left to the other ranks.
}

// rowsToLend returns the rows that this process deals with.
func (e Entry) rowsToLend() rowRange {
	if e.shard != nil {
		return *e.shard
	}
	return rowRange{0, e.Rows}
}

func (e Entry) lendAll(use func(Grid) error) error {
	rows := e.rowsToLend()
	if e.shard != nil && rows.rows() == 0 {
		return nil
	}
	return e.Lend(rows.first, rows.end, use)
}

// groupOf returns the ranks that have any of the entries, or nil.
func groupOf(entries []Entry) (group *ranks.Group) {
	for _, e := range entries {
		group = cmp.Or(group, e.Group)
	}
	return group
}

// WriteAll saves matrices in one file. After a failure, a file that was there is as it was.
func WriteAll(ctx context.Context, path string, entries []Entry) error {
	return together(groupOf(entries), path, func() error { return writeNamed(ctx, path, entries) })
}

func writeNamed(ctx context.Context, path string, entries []Entry) error {
	f, _, err := formatOf(path)
	if err != nil {
		return err
	}
	if f.writeAll == nil {
		return bad("only .npz, .safetensors and .parquet files hold named arrays")
	}
	names := make([]string, len(entries))
	for i, e := range entries {
		if e.Name == "" || !utf8.ValidString(e.Name) || strings.Contains(e.Name, "\x00") {
			return bad("%.80q cannot name an array: a name is UTF-8, is not empty and has no zero byte", e.Name)
		}
		names[i] = e.Name
	}
	if err := checkDistinct(names); err != nil {
		return err
	}
	return f.replace(ctx, path, entries)
}

func (f format) replace(ctx context.Context, path string, entries []Entry) error {
	s := saving{ctx: ctx, group: groupOf(entries), path: path, inParts: f.inParts}
	entries = slices.Clone(entries)
	for i := range entries {
		s.entries = append(s.entries, &entries[i])
	}
	s.write = func(file *os.File) error { return f.writeAll(ctx, file, entries) }
	return s.run()
}

// writeTo has write put the entry in out.
func (e Entry) writeTo(ctx context.Context, out io.Writer, write func(*writer) error) error {
	w := &writer{Entry: e, ctx: ctx}
	return w.writeBuffered(out, write)
}
