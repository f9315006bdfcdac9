package matfile

import (
	"encoding/json"
	"errors"

	"github.com/daphne-lite/daphne-lite/internal/ranks"
)

// This file has what reading and writing share when several ranks do them together.
//
// A rank that fails goes straight to the end, and the others learn of that in their next
// agreement. So an agreement must come before each call that involves the other ranks,
// and the error of an agreement must reach the end, perhaps wrapped, but never replaced.

// together does the work on a file, and gives all the ranks of a group the same error. The group may be nil.
func together(group *ranks.Group, path string, work func() error) error {
	if group == nil {
		return work()
	}
	group.NoteBytes([]byte(path))
	return whoeverMet(ErrFormat, group.Conclude(withoutPath(work())))
}

// whoeverMet keeps an error of one kind, which is a fault of the data, from naming the rank that met it.
func whoeverMet(kind, err error) error {
	if failure, ok := errors.AsType[*ranks.Failure](err); ok && errors.Is(err, kind) {
		failure.Everywhere = true
	}
	return err
}

// everyones is an agreement, and then returns the value of each rank. Only exported fields travel.
func everyones[T any](group *ranks.Group, mine T) (all []T, err error) {
	encoded, err := json.Marshal(mine)
	if err := group.Conclude(err); err != nil {
		return nil, err
	}
	var list []json.RawMessage
	for _, value := range group.Collect(encoded) {
		list = append(list, value)
	}
	encoded, _ = json.Marshal(list) // Its parts have just been encoded.
	err = json.Unmarshal(group.Broadcast(encoded), &all)
	return all, err
}

// A rowRange is the rows from first up to end.
type rowRange struct{ first, end int }

func (r rowRange) rows() int { return r.end - r.first }

// ownRows returns this rank's shard, of those that start at the given rows.
func ownRows(group *ranks.Group, shards []int) rowRange {
	rank := group.Seat().Rank
	return rowRange{shards[rank], shards[rank+1]}
}
