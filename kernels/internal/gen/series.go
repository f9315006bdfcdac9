package main

import (
	"math"
	"slices"
)

func factorial(n int) float64 { return math.Gamma(float64(n + 1)) }

// polynomial returns the sum of coefficients[i] * x^i, by Horner's rule.
func (v vector) polynomial(x value, coefficients []float64) value {
	last := len(coefficients) - 1
	sum := v.own(v.number(coefficients[last]))
	for _, c := range slices.Backward(coefficients[:last]) {
		sum = v.multiplyAdd(sum, x, v.number(c))
	}
	return sum
}

// evenAndOdd is polynomial in two chains, which halves the latency but takes more registers.
func (v vector) evenAndOdd(x, square value, coefficients []float64) value {
	var chains [2]value
	for i, c := range slices.Backward(coefficients) {
		if chains[i%2] == nil {
			chains[i%2] = v.own(v.number(c))
		} else {
			chains[i%2] = v.multiplyAdd(chains[i%2], square, v.number(c))
		}
	}
	return v.accumulate(chains[0], chains[1], x)
}
