package prim

import (
	"crypto/subtle"
	"math/bits"
	"slices"

	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file has a twister pass over outputs without making them, so that each rank can start at its own rows.
//
// Each word of the twister is a fixed sum, over GF(2), of the words before it. So the word that lies n
// places on is the sum that xⁿ gives, modulo the characteristic polynomial of that recurrence.

// stateBits is the degree of the characteristic polynomial.
const stateBits = 32*stateWords - 31

// skip passes over the next n outputs.
func (t *twister) skip(n int) {
	const worthAJump = 1 << 24 // which takes a few milliseconds
	if n >= worthAJump {
		t.jump(n)
		return
	}
	t.pass(n)
}

// pass goes through the next n outputs, and uses none.
func (t *twister) pass(n int) {
	for n > 0 {
		if t.next == len(t.words) && n >= batchWords {
			t.advance()
			n -= batchWords
		} else {
			n -= len(t.take(n))
		}
	}
}

// jump is skip in a time that grows with the logarithm of n.
func (t *twister) jump(n int) {
	atHand := min(n, len(t.words)-t.next)
	t.next += atHand
	if n -= atHand; n == 0 {
		return
	}
	made, state := t.made, t.words[:stateWords]
	words := slices.Clone(state)
	for len(words) < stateBits+stateWords {
		t.advance()
		words = append(words, t.words[stateWords:]...)
	}
	clear(state)
	for _, exponent := range exponentsOf(powerOfX(n, exponentsOf(characteristic()))) {
		subtle.XORBytes(op.Bytes(state), op.Bytes(state), op.Bytes(words[exponent:][:stateWords]))
	}
	t.made = made + n
}

// A polynomial has the coefficient of xⁱ in bit i%64 of word i/64.
type polynomial []uint64

func exponentsOf(p polynomial) (exponents []int) {
	for i, word := range p {
		for ; word != 0; word &= word - 1 {
			exponents = append(exponents, 64*i+bits.TrailingZeros64(word))
		}
	}
	return exponents
}

// add adds the terms of a word, times a power of x.
func (p polynomial) add(word uint64, exponent int) {
	p[exponent/64] ^= word << (exponent % 64)
	p[exponent/64+1] ^= word >> (64 - exponent%64)
}

// newPolynomial returns 0, with room for the square of any remainder.
func newPolynomial() polynomial { return make(polynomial, 2*stateBits/64+3) }

// powerOfX returns xⁿ modulo the characteristic polynomial, of which it is given the exponents.
func powerOfX(n int, modulus []int) polynomial {
	power := newPolynomial()
	if n < stateBits {
		power.add(1, n)
		return power
	}
	for _, exponent := range exponentsOf(powerOfX(n/2, modulus)) { // Over GF(2), a square has just the squares of the terms.
		power.add(1, 2*exponent+n%2)
	}
	// The modulus has few terms, and its second lies more than a word below its first. So one
	// multiple of it cancels a whole word of terms, and changes only lower ones.
	for shift := stateBits / 64 * 64; shift >= 0; shift -= 64 {
		i := (stateBits + shift) / 64
		excess := power[i]>>(stateBits%64) | power[i+1]<<(64-stateBits%64)
		for _, exponent := range modulus {
			power.add(excess, exponent+shift)
		}
	}
	return power
}

// characteristic builds the polynomial by Horner's rule, in the form that Matsumoto and Nishimura's paper gives it.
func characteristic() polynomial {
	const twistRow = 0x9908b0df
	p := newPolynomial()
	p[0] = 1
	for bit := range 32 {
		product := newPolynomial()
		shift := farWord - 1 + bit/31 // The top bit of a word comes from the word before.
		for _, exponent := range exponentsOf(p) {
			product.add(1, exponent+shift)
			product.add(1, exponent+shift+stateWords-farWord)
		}
		product[0] ^= twistRow >> bit & 1
		p = product
	}
	return p
}
