package prim

import "math/big"

// This file has a twister pass over outputs without making them, so that each rank can start at its own rows.
//
// Each word of the twister is a fixed sum, over GF(2), of the words before it. So the word that lies n
// places on is the sum that xⁿ gives, modulo the characteristic polynomial of that recurrence. A polynomial
// is held as the bits of an integer.

// stateBits is the degree of the characteristic polynomial.
const stateBits = 32*stateWords - 31

// skip passes over the next n outputs of a new twister.
func (t *twister) skip(n int) {
	const worthAJump = 1 << 27 // which takes about a twentieth of a second
	if n >= worthAJump {
		t.jump(n)
		return
	}
	t.pass(n)
}

// pass makes the next n outputs, and uses none.
func (t *twister) pass(n int) {
	for n > 0 {
		n -= len(t.take(n))
	}
}

// jump is skip in a time that grows with the logarithm of n.
func (t *twister) jump(n int) {
	var words []uint32
	for len(words) < stateBits+stateWords {
		words = append(words, t.words[:stateWords]...)
		t.refill()
	}
	terms := powerOfX(n)
	state := t.words[:stateWords]
	clear(state)
	for i := range stateBits {
		if terms.Bit(i) == 0 {
			continue
		}
		for k, word := range words[i : i+stateWords] {
			state[k] ^= word
		}
	}
	t.next, t.made = len(t.words), n
}

// powerOfX returns xⁿ modulo the characteristic polynomial.
func powerOfX(n int) *big.Int {
	if n < stateBits {
		return new(big.Int).SetBit(new(big.Int), n, 1)
	}
	root := powerOfX(n / 2)
	power := new(big.Int)
	for i := root.BitLen() - 1; i >= 0; i-- { // Over GF(2), a square has just the squares of the terms.
		power.SetBit(power, 2*i+n%2, root.Bit(i))
	}
	for power.BitLen() > stateBits {
		power.Xor(power, timesCharacteristic(new(big.Int).Rsh(power, stateBits)))
	}
	return power
}

// timesCharacteristic multiplies by Horner's rule, in the form that Matsumoto and Nishimura's paper gives the polynomial.
func timesCharacteristic(p *big.Int) *big.Int {
	const twistRow = 0x9908b0df
	product, shifted := new(big.Int).Set(p), new(big.Int)
	for bit := range uint(32) {
		shifted.Lsh(product, stateWords-farWord)
		product.Xor(product, shifted)
		product.Lsh(product, farWord-1+bit/31) // The top bit of a word comes from the word before.
		if twistRow>>bit&uint32(1) != 0 {
			product.Xor(product, p)
		}
	}
	return product
}
