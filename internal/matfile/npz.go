package matfile

import (
	"archive/zip"
	"bufio"
	"context"
	"errors"
	"io"
	"math"
	"os"
	"strings"
	"time"

	"github.com/klauspost/compress/flate"
)

// A .npz file is a zip archive with a .npy file for each array.

const (
	memberSuffix = ".npy"

	// longestMemberHeader is NumPy's own limit. Without one, listing a small archive
	// could mean expanding gigabytes of headers.
	longestMemberHeader = 10_000

	// mostDeflation is the highest ratio that the method can reach: 258 bytes for 2 bits.
	mostDeflation = 1032
)

func readNpz(r *reader) error {
	members, names, err := openNpz(r.input)
	if err != nil {
		return err
	}
	at, err := pickArray(names, r.Array)
	if err != nil {
		return err
	}
	err = withMember(members[at], func(h numpyHeader, s *stream) error {
		return r.readNumpyCells(h, layout{source: s, end: s.size, inOrder: true})
	})
	return inArray(names[at], err)
}

func listNpz(in *input) ([]ArrayInfo, error) {
	members, names, err := openNpz(in)
	if err != nil {
		return nil, err
	}
	arrays := make([]ArrayInfo, len(members))
	for i, member := range members {
		err := withMember(member, func(h numpyHeader, _ *stream) error {
			arrays[i] = h.info(names[i])
			return nil
		})
		if err != nil {
			return nil, inArray(names[i], err)
		}
	}
	return arrays, nil
}

// openNpz returns the members that are arrays, and the names of those arrays.
func openNpz(in *input) (members []*zip.File, names []string, err error) {
	archive, err := zip.NewReader(in, in.size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // No name is used as a path.
		return nil, nil, explainZip(err)
	}
	archive.RegisterDecompressor(zip.Deflate, inflate)
	var extents []extent
	for _, member := range archive.File {
		name, isArray := strings.CutSuffix(member.Name, memberSuffix)
		if !isArray {
			continue
		}
		start, err := member.DataOffset()
		if err != nil {
			return nil, nil, inArray(name, explainZip(err))
		}
		members = append(members, member)
		extents = append(extents, extent{name, start, start + int64(member.CompressedSize64)})
	}
	if err := checkExtents(extents, 0, in.size); err != nil {
		return nil, nil, err
	}
	names = namesOf(extents)
	return members, names, checkDistinct(names)
}

// inflate is faster than the standard library's decompressor, and reads larger pieces.
func inflate(compressed io.Reader) io.ReadCloser {
	return flate.NewReader(bufio.NewReaderSize(compressed, 1<<16))
}

// withMember calls use with a member's header, and a stream that has reached its cells.
func withMember(member *zip.File, use func(numpyHeader, *stream) error) error {
	const encrypted = 1
	if member.Flags&encrypted != 0 {
		return bad("it is encrypted")
	}
	content, err := member.Open()
	if err != nil {
		return explainZip(err)
	}
	defer content.Close()
	// A size that cannot be true is refused here, before it takes any memory.
	most := member.CompressedSize64
	if member.Method == zip.Deflate {
		most *= mostDeflation
	}
	if member.UncompressedSize64 > min(most, math.MaxInt64) {
		return bad("its %d bytes cannot expand to the %d that the archive promises", member.CompressedSize64, member.UncompressedSize64)
	}
	s := &stream{content: content, size: int64(member.UncompressedSize64)}
	h, err := readNumpyHeader(s, longestMemberHeader)
	if err != nil {
		return err
	}
	return use(h, s)
}

// A stream is the content of a member. Each call of ReadAt must start where the last ended, or later.
type stream struct {
	content io.Reader
	size    int64
	at      int64 // the offset of the next byte
	err     error // Once reading has failed, the position is lost.
}

// ReadAt also has the checksum compared, when it reaches the end.
func (s *stream) ReadAt(p []byte, offset int64) (n int, err error) {
	if s.err != nil {
		return 0, s.err
	}
	if offset > s.at {
		_, err = io.CopyN(io.Discard, s.content, offset-s.at)
	}
	if err == nil {
		n, err = io.ReadFull(s.content, p)
	}
	s.at = offset + int64(n)
	if err == nil && s.at == s.size {
		_, err = io.Copy(io.Discard, s.content) // Package zip fails at the first byte too many.
	}
	s.err = explainZip(err)
	return n, s.err
}

// explainZip turns the errors of package zip into our own.
func explainZip(err error) error {
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	switch {
	case corrupt:
		return err // explainDamage knows it.
	case errors.Is(err, zip.ErrChecksum):
		return bad("it is damaged: its checksum is wrong")
	case errors.Is(err, zip.ErrAlgorithm):
		return bad("it is compressed by another method than deflate, which is not supported")
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return io.ErrUnexpectedEOF
	default:
		return blameFile("it is not a whole zip archive, as a .npz file must be", err)
	}
}

// writeNpz does not compress, like numpy.savez: floats hardly shrink.
func writeNpz(ctx context.Context, out *os.File, entries []Entry) error {
	// The earliest date of the format, so that the same matrices give the same file.
	date := time.Date(1980, time.January, 1, 0, 0, 0, 0, time.UTC)
	archive := zip.NewWriter(out)
	for _, e := range entries {
		member, err := archive.CreateHeader(&zip.FileHeader{Name: e.Name + memberSuffix, Method: zip.Store, Modified: date})
		if err != nil {
			return inArray(e.Name, err)
		}
		if err := e.writeTo(ctx, member, writeNumpy); err != nil {
			return err
		}
	}
	return archive.Close()
}
