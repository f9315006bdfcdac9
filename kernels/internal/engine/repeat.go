package engine

import (
	"context"
	"fmt"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
)

// Repeat evaluates each list of jobs in order, and does that for up to so many turns. Every job
// must have an Into or only check. A flag, if there is one, is a cell of Int64. No turn begins
// while it is 0. Repeat returns the number of turns.
func (e *Engine) Repeat(ctx context.Context, turns int, flag *array.Array, lists [][]Job) (done int, err error) {
	if turns < 0 {
		return 0, fmt.Errorf("repeat %d times: %w", turns, alloc.ErrRange)
	}
	shared := new(smallRunner) // which then stays in the cache
	body := make([]*Prepared, len(lists))
	for i, jobs := range lists {
		if body[i], err = e.Prepare(jobs); err != nil {
			return 0, err
		}
		body[i].evaluation.smallRunner = shared
	}
	// An ordinary turn mostly removes what has kept a GPU from replaying one.
	const mostRefusals = 3
	for refusals := 0; done < turns && err == nil; {
		if flag != nil {
			if cell, err := e.Get(flag, 0, 0); err != nil || cell.Bits() == 0 {
				return done, err
			}
		}
		played := 0
		if refusals < mostRefusals {
			if d := e.soleGPU(body); d != nil {
				played, err = replayTurns(ctx, d, body, turns-done, flag)
				if played == 0 {
					refusals++
				}
			}
		}
		if played == 0 && err == nil {
			played, err = 1, runTurn(ctx, body)
		}
		done += played
	}
	return done, err
}

// soleGPU returns the GPU that is to run all of a turn, or nil. Where devices are chosen by
// cost, that is one which has run all of the last. A watched engine shows each step, and ranks note
// each, so those have none.
func (e *Engine) soleGPU(body []*Prepared) *device {
	devices := e.chosen
	if devices == nil {
		devices = commonDevices(body)
	}
	if len(devices) != 1 || devices[0].gpu == nil || e.watched() || e.team != nil {
		return nil
	}
	return devices[0]
}

// commonDevices returns those on which all the evaluations last ran, or nil.
func commonDevices(body []*Prepared) (devices []*device) {
	for _, p := range body {
		switch v := p.evaluation; {
		case v.idle():
		case v.ranOn == nil || devices != nil && devices[0] != v.ranOn[0]:
			return nil
		default:
			devices = v.ranOn
		}
	}
	return devices
}

func runTurn(ctx context.Context, body []*Prepared) error {
	for _, p := range body {
		if err := p.run(ctx); err != nil {
			return err
		}
	}
	return ctx.Err()
}
