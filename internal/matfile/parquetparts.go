package matfile

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"io"
	"os"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	footer "github.com/parquet-go/parquet-go/format"

	"github.com/daphne-lite/daphne-lite/internal/ranks"
)

// This file has the ranks write one Parquet file. Each writes the start of a file that has only its
// own groups of rows, and rank 0 adds one footer for them all. That passes over the signatures between the parts.

// A writtenPart is what rank 0 needs to know of a rank's part.
type writtenPart struct {
	Start, End int64
	Ending     []byte // It would have made the part a file.
}

// writeParquetParts takes a function that writes a whole file: its groups of rows to body, and the rest to ending.
func writeParquetParts(group *ranks.Group, file *os.File, write func(body, ending io.Writer) error) error {
	start, err := seekPart(group, file, func(body io.Writer) error { return write(body, io.Discard) })
	if err != nil {
		return err
	}
	var length byteCounter
	var ending bytes.Buffer
	if err := write(io.MultiWriter(file, &length), &ending); err != nil {
		return err
	}
	encoded, err := json.Marshal(writtenPart{start, start + int64(length), ending.Bytes()})
	if err := group.Conclude(err); err != nil {
		return err
	}
	all := group.Collect(encoded)
	if all == nil {
		return nil
	}
	parts := make([]writtenPart, len(all))
	for rank := range all {
		if err := json.Unmarshal(all[rank], &parts[rank]); err != nil {
			return err
		}
	}
	return writeJointFooter(file, parts)
}

func writeJointFooter(file *os.File, parts []writtenPart) error {
	var joint footer.FileMetaData
	var end int64
	for _, part := range parts {
		described, err := part.footer()
		if err != nil {
			return err
		}
		for i := range described.RowGroups {
			moveGroup(&described.RowGroups[i], part.Start, len(joint.RowGroups)+i)
		}
		described.NumRows += joint.NumRows
		described.RowGroups = append(joint.RowGroups, described.RowGroups...) //nolint:gocritic // It becomes the joint footer.
		joint, end = described, part.End
	}
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &joint)
	if err != nil {
		return err
	}
	encoded = binary.LittleEndian.AppendUint32(encoded, uint32(len(encoded)))
	_, err = file.WriteAt(append(encoded, parquetMagic...), end)
	return err
}

// footer decodes the part's own footer, which its length and a signature follow.
func (p writtenPart) footer() (described footer.FileMetaData, err error) {
	end := len(p.Ending) - 4 - len(parquetMagic)
	length := int(binary.LittleEndian.Uint32(p.Ending[end:]))
	err = thrift.Unmarshal(new(thrift.CompactProtocol), p.Ending[end-length:end], &described)
	return described, err
}

// moveGroup describes a group of rows as it lies in the joint file, which has no indexes of pages.
func moveGroup(group *footer.RowGroup, distance int64, position int) {
	move := func(offset *int64) {
		if *offset != 0 { // Zero stands for none.
			*offset += distance
		}
	}
	move(&group.FileOffset)
	group.Ordinal = int16(position)
	for j := range group.Columns {
		chunk := group.Columns[j].MetaData
		move(&chunk.DataPageOffset)
		move(&chunk.DictionaryPageOffset)
		group.Columns[j] = footer.ColumnChunk{MetaData: chunk}
	}
}
