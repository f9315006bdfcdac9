package irmath

import "github.com/daphne-lite/daphne-lite/internal/kir"

// erf returns the error function of x. For a = |x| that is 1 - e^-t, where
// t = -ln erfc a is smooth enough for one polynomial to serve the whole range.
func (f floats) erf(x value) value {
	limit, coefficients := ErfFit(f.t)
	a := f.Min(f.Abs(x), f.num(limit))
	t := f.Fma(a, f.longPolynomial(a, coefficients), a)
	return f.withSign(f.Abs(f.scaledExpm1(f.Neg(t), 0)), x)
}

// ErfFit returns the a from which on erf(a) rounds to 1. Below that, erf(a) is 1 - e^-t, and
// the coefficients are those of a polynomial in a for t/a - 1.
//
// The first coefficient is 2/√π - 1. The others are a least-squares fit, made with
// mpmath at 80 digits, at 120 Chebyshev nodes from 0 to where erf clamps a. Each
// residual was weighted by a erfc(a) / erf(a), which makes it the relative error of the
// result. They were rounded one at a time, from the lowest, and the rest fitted again.
// That error is at most 0.08 * 2^-24 for float32, and 0.25 * 2^-53 for float64.
func ErfFit(t kir.Type) (limit float64, coefficients []float64) {
	if t == kir.F32 {
		return 4, []float64{
			0.12837917, 0.63661957, 0.10277618, -0.019146936, -0.00017177453,
			0.0016784682, -0.00063913316, 0.000119416705, -9.456028e-06,
		}
	}
	return 6, []float64{
		0.1283791670955126, 0.6366197723675874, 0.10277260330141214, -0.019128446994165358,
		-0.00020919484906866144, 0.0016962076738410304, -0.000590132589970898, 2.590541715904332e-05,
		6.441743256566425e-05, -2.9568786874523536e-05, 3.1583010107076257e-06, 3.14716983735846e-06,
		-2.050896602761709e-06, 5.809778603019261e-07, -1.7858947236979335e-08, -6.284572481485402e-08,
		3.351634179465024e-08, -1.0463952575276614e-08, 2.291315109564769e-09, -3.6437214158983346e-10,
		4.1574334226851316e-11, -3.2418549032652522e-12, 1.5510360478302924e-13, -3.4383486485231043e-15,
	}
}
