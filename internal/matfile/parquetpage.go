package matfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	footer "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// The library's own reader of pages takes as much memory as their content asks for, and for
// a damaged page of LZ4 it asks without end. Go cannot recover from that. So this file
// unpacks a page within the sizes that its header gives, which have been checked.

// A parquetPage is what the header of a page says.
type parquetPage struct {
	kind       footer.PageType
	start      int64 // of its content in the file
	sizeInFile int
	size       int // once it has been decompressed
	codec      footer.CompressionCodec
	checksum   uint32 // It is 0 if there is none.
	count      int    // its rows, or the values of a dictionary
	foreign    int    // its first rows, which belong to another rank
	encoding   footer.Encoding
	oldLevels  bool // whether its levels are not run-length encoded

	// A page of version 2 starts with levels, which are not compressed. Those that tell
	// nulls from values lie between these offsets.
	levelsStart, levelsEnd int
}

func describePage(h footer.PageHeader, start int64, codec footer.CompressionCodec) (parquetPage, error) {
	p := parquetPage{
		kind: h.Type, start: start, codec: codec, checksum: uint32(h.CRC),
		sizeInFile: int(h.CompressedPageSize), size: int(h.UncompressedPageSize),
	}
	switch h.Type {
	case footer.DictionaryPage:
		p.count = int(h.DictionaryPageHeader.V.NumValues)
		p.encoding = footer.Plain // Old writers have another name for it.
	case footer.DataPage:
		p.count = int(h.DataPageHeader.V.NumValues)
		p.encoding = h.DataPageHeader.V.Encoding
		p.oldLevels = h.DataPageHeader.V.DefinitionLevelEncoding != footer.RLE
	case footer.DataPageV2:
		details := h.DataPageHeaderV2.V
		p.count = int(details.NumValues)
		p.encoding = details.Encoding
		p.levelsStart = int(details.RepetitionLevelsByteLength)
		p.levelsEnd = p.levelsStart + int(details.DefinitionLevelsByteLength)
		if details.IsCompressed.Valid && !details.IsCompressed.V {
			p.codec = footer.Uncompressed
		}
	default:
		return p, bad("it is damaged: a page is of the unknown kind %d", h.Type)
	}
	if min(p.count, p.levelsStart, p.levelsEnd-p.levelsStart) < 0 || p.levelsEnd > min(p.size, p.sizeInFile) {
		return p, bad("it is damaged: the header of a page gives impossible sizes")
	}
	return p, nil
}

// An unpacker reads pages for one thread.
type unpacker struct {
	file   *parquetFile
	packed []byte // the latest page, as the file has it
}

// unpack returns the encoded parts of a page. The values lie in *memory, which it may replace
// by more, and the levels last until the next call. Only an optional column has levels.
func (u *unpacker) unpack(p parquetPage, optional bool, memory *[]byte) (levels, values []byte, err error) {
	compressed := p.codec != footer.Uncompressed && p.size > p.levelsEnd
	packed := memory
	if compressed {
		packed = &u.packed
	}
	content := resized(*packed, p.sizeInFile)
	*packed = content
	if err := readAllAt(u.file.in, content, p.start); err != nil {
		return nil, nil, err
	}
	if p.checksum != 0 && p.checksum != crc32.ChecksumIEEE(content) {
		return nil, nil, bad("it is damaged: the checksum of a page is wrong")
	}
	levels, values = content[p.levelsStart:p.levelsEnd], content[p.levelsEnd:]
	if compressed {
		*memory = resized(*memory, p.size-p.levelsEnd)
		if values, err = u.decompress(p.codec, *memory, values); err != nil {
			return nil, nil, err
		}
	}
	if p.kind != footer.DataPage || !optional {
		return levels, values, nil
	}
	if p.oldLevels {
		return nil, nil, bad("its nulls are in the deprecated encoding BIT_PACKED, which is not supported")
	}
	return cutPrefixed(values)
}

// decompress returns the start of dst, and never needs more memory than that.
func (u *unpacker) decompress(codec footer.CompressionCodec, dst, src []byte) ([]byte, error) {
	var stream io.Reader
	switch codec {
	case footer.Snappy:
		if size, err := snappy.DecodedLen(src); err != nil || size != len(dst) {
			return nil, snappy.ErrCorrupt
		}
		return snappy.Decode(dst, src)
	case footer.Zstd:
		return u.file.zstd.DecodeAll(src, dst[:0])
	case footer.Lz4Raw:
		n, err := lz4.UncompressBlock(src, dst)
		return dst[:n], err
	case footer.Brotli:
		stream = brotli.NewReader(bytes.NewReader(src))
	case footer.Gzip:
		var err error
		if stream, err = gzip.NewReader(bytes.NewReader(src)); err != nil {
			return nil, err
		}
	default:
		return nil, bad("its compression, %v, is not supported", codec)
	}
	if _, err := io.ReadFull(stream, dst); err != nil {
		return nil, err
	}
	// Only at its end does a stream compare its checksum.
	if more, err := io.Copy(io.Discard, io.LimitReader(stream, 1)); more > 0 || err != nil {
		return nil, cmp.Or(err, bad("it is damaged: a page expands past the size in its header"))
	}
	return dst, nil
}

// cutPrefixed splits data after the part whose length its first four bytes give.
func cutPrefixed(data []byte) (part, rest []byte, err error) {
	const prefix = 4
	if len(data) < prefix || int(binary.LittleEndian.Uint32(data)) > len(data)-prefix {
		return nil, nil, io.ErrUnexpectedEOF
	}
	end := prefix + int(binary.LittleEndian.Uint32(data))
	return data[prefix:end], data[end:], nil
}
