package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/profile"
	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/syntax"
	"github.com/daphne-lite/daphne-lite/internal/ranks"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/matrix/mpi"
)

// This file runs the command as one of several ranks. Rank 0 speaks for them all: it has the
// arguments and the script, prints the output and any error, and writes the report and the trace.

// A rank is this process among the others.
type rank struct {
	*ranks.Group
	stderr *os.File // the real one, on every rank
}

// runOnRanks returns the exit status.
func runOnRanks(args []string) int {
	world, err := mpi.Start()
	if err != nil {
		return complain(err)
	}
	r := &rank{(*ranks.Group)(world), os.Stderr}
	if world.Rank() > 0 {
		if os.Stdout, err = os.OpenFile(os.DevNull, os.O_WRONLY, 0); err != nil {
			return complain(err)
		}
		os.Stderr = os.Stdout
	}
	const separator = "\x00" // which no argument can have
	o, err := parseOptions(strings.Split(r.fromFirst(strings.Join(args, separator)), separator))
	if err == nil && o.interactive() {
		err = errors.New("--distributed needs a script")
	}
	if err = r.Conclude(usageError(err)); err == nil {
		o.rank, o.engine.World = r, world
		err = execute(o)
	}
	status := complain(err) // before the others can end, at which a launcher may end this one too
	_ = world.Close()       // whatever it could say has been said
	return status
}

// fromFirst returns the text that rank 0 has.
func (r *rank) fromFirst(text string) string { return string(r.Broadcast([]byte(text))) }

// source returns the script that rank 0 reads. A launcher gives its standard input to no other.
func (r *rank) source(o *options) (source *syntax.Source, err error) {
	source = new(syntax.Source)
	if r.Seat().Rank == 0 {
		source, err = o.source()
	}
	if err := r.Conclude(asComplaint(err)); err != nil {
		return nil, shown(err)
	}
	return &syntax.Source{Name: r.fromFirst(source.Name), Text: r.fromFirst(source.Text)}, nil
}

// asComplaint returns what the command would show for an error, in a form that can travel.
func asComplaint(err error) error {
	if err == nil {
		return nil
	}
	text, status := describe(err)
	return ranks.Describe(errors.New(text), 0, status)
}

// shown shows a complaint that has travelled, and returns its exit status.
func shown(err error) error {
	complaint, ok := errors.AsType[*ranks.Failure](err)
	if !ok || complaint.Code == 0 {
		return err
	}
	fmt.Fprint(os.Stderr, complaint.Text)
	return exitStatus(complaint.Code)
}

// leave ends the script, with the error that this rank has met, and returns that of them all.
func (r *rank) leave(err error) error {
	// The others hear of an error only when they next send something. If that takes long, this
	// rank speaks for itself, and the launcher ends the rest.
	const patience = 5 * time.Second
	if err != nil {
		text, status := describe(err)
		defer time.AfterFunc(patience, func() {
			fmt.Fprint(r.stderr, text)
			os.Exit(status)
		}).Stop()
	}
	verdict := r.Leave(asComplaint(err))
	if f, ok := errors.AsType[*ranks.Failure](verdict); ok && !f.Left && err != nil {
		return err // which has a place in the script
	}
	return shown(verdict)
}

// report returns to rank 0 its own report, with the counters of every rank.
func (r *rank) report(mine kernels.Report) kernels.Report {
	encoded, _ := json.Marshal(mine.Ranks[0]) // this type always encodes and decodes
	all := r.Collect(encoded)
	mine.Ranks = make([]kernels.RankReport, len(all))
	for i := range all {
		_ = json.Unmarshal(all[i], &mine.Ranks[i])
	}
	return mine
}

// traces returns to rank 0 the events of the others.
func (r *rank) traces(p *profile.Profile) [][]byte {
	var events bytes.Buffer
	if rank := r.Seat().Rank; rank > 0 {
		_ = p.WriteEvents(&events, rank, fmt.Sprint("rank ", rank)) // a buffer does not fail
	}
	all := r.Collect(events.Bytes())
	return all[min(len(all), 1):]
}
