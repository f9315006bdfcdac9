package testenv

import (
	"context"
	"sync/atomic"
)

// A Countdown is a context that ends once it has been asked so many times whether it has. That
// stops some work at a chosen point, without a clock.
type Countdown struct {
	context.Context

	Left atomic.Int64
}

// NewCountdown returns one that has not ended for so many questions.
func NewCountdown(questions int64) *Countdown {
	c := &Countdown{Context: context.Background()}
	c.Left.Store(questions)
	return c
}

// Err counts a question.
func (c *Countdown) Err() error {
	if c.Left.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}
