package engine

import (
	"context"
	"fmt"

	"github.com/daphne-lite/daphne-lite/alloc"
)

// Repeat evaluates each list of jobs in order, and does that for so many turns. Every job
// must have an Into or only check.
func (e *Engine) Repeat(ctx context.Context, turns int, lists [][]Job) error {
	if turns < 0 {
		return fmt.Errorf("repeat %d times: %w", turns, alloc.ErrRange)
	}
	shared := new(smallRunner) // which then stays in the cache
	body := make([]*Prepared, len(lists))
	for i, jobs := range lists {
		p, err := e.Prepare(jobs)
		if err != nil {
			return err
		}
		p.evaluation.smallRunner = shared
		body[i] = p
	}
	// An ordinary turn mostly removes what has kept a GPU from replaying one.
	const mostRefusals = 3
	for refusals := 0; turns > 0; {
		done := 0
		var err error
		if refusals < mostRefusals {
			if d := e.soleGPU(body); d != nil {
				done, err = replayTurns(ctx, d, body, turns)
				if done == 0 {
					refusals++
				}
			}
		}
		if done == 0 && err == nil {
			done, err = 1, runTurn(ctx, body)
		}
		if err != nil {
			return err
		}
		turns -= done
	}
	return nil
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
