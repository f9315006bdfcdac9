package matfile

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// exactDigits is the length of the whole numbers that a float64 always holds.
const exactDigits = 15

// powersOf5 has all that fit in 64 bits. It is never written to.
var powersOf5 = [...]uint64{
	1, 5, 25, 125, 625, 3125, 15625, 78125, 390625, 1953125, 9765625, 48828125, 244140625, 1220703125,
	6103515625, 30517578125, 152587890625, 762939453125, 3814697265625, 19073486328125, 95367431640625,
	476837158203125, 2384185791015625, 11920928955078125, 59604644775390625, 298023223876953125,
	1490116119384765625, 7450580596923828125,
}

// plainDecimal parses the cells that most tables consist of: at most 19 significant
// digits, perhaps with a sign and a mark. It rounds correctly.
func plainDecimal(cell []byte, mark byte) (x float64, ok bool) {
	if len(cell) == 0 || len(cell) > len(powersOf5) {
		return 0, false
	}
	var signs uint64 // This is counted, since a branch on it could not be foreseen.
	if cell[0] == '-' {
		signs = 1
	}
	cell = cell[signs:]
	n, whole := addDigits(0, cell)
	decimals := 0
	if whole < len(cell) {
		n, decimals = addManyDigits(n, cell[whole+1:])
		if cell[whole] != mark || mark == 0 || whole+1+decimals < len(cell) {
			return 0, false
		}
	}
	return math.Float64frombits(math.Float64bits(scaleDown(n, decimals)) | signs<<63), whole+decimals > 0
}

// addDigits appends to n the digits with which text starts, as many as it has room for.
func addDigits(n uint64, text []byte) (sum uint64, count int) {
	for i, b := range text {
		if b-'0' > 9 || n >= 1e18 {
			return n, i
		}
		n = 10*n + uint64(b-'0')
	}
	return n, len(text)
}

// addManyDigits is addDigits that takes up to eight in a step, with no branch on how many.
// It may look at the memory beyond the text, but is not swayed by it.
func addManyDigits(n uint64, text []byte) (sum uint64, count int) {
	const zeros, roomForEight = 0x3030303030303030, 1e11
	for count < len(text) && count+8 <= cap(text) && n < roomForEight {
		taken := min(len(text)-count, 8)
		// The shift drops the bytes beyond the text, and leaves zeros before its digits.
		word := (binary.LittleEndian.Uint64(text[count:count+8]) ^ zeros) << (64 - 8*taken)
		if (word|(word+0x7676767676767676))&0x8080808080808080 != 0 { // A byte is above 9.
			break
		}
		// Neighbours merge into pairs of digits, then fours, then all eight.
		word = (word*10 + word>>8) & 0x00ff00ff00ff00ff
		word = (word*100 + word>>16) & 0x0000ffff0000ffff
		word = (word*10000 + word>>32) & 0xffffffff
		n = n*(powersOf5[taken]<<taken) + word
		count += taken
	}
	sum, rest := addDigits(n, text[count:])
	return sum, count + rest
}

// scaleDown returns the float that is nearest to n / 10^k, which is n / 5^k / 2^k.
func scaleDown(n uint64, k int) float64 {
	divisor := powersOf5[k]
	if n|divisor < 1<<53 { // Both are exact, so only the quotient is rounded.
		return float64(int64(n)) / float64(int64(divisor)) * powerOf2(-k)
	}
	// With both shifted up, the quotient has at least 62 bits. Its last one stands for the
	// remainder, so that the conversion never sees a tie where there is none.
	up, divisorUp := bits.LeadingZeros64(n), bits.LeadingZeros64(divisor)
	n <<= up
	quotient, remainder := bits.Div64(n>>2, n<<62, divisor<<divisorUp)
	quotient |= min(remainder, 1)
	return float64(int64(quotient)) * powerOf2(divisorUp-up-62-k)
}

func powerOf2(exponent int) float64 { return math.Float64frombits(uint64(1023+exponent) << 52) }
