package main

import (
	"errors"
	"fmt"
	"math"

	"github.com/daphne-lite/daphne-lite/matrix"
)

type (
	dense = *matrix.DenseMatrix[float64]
	expr  = matrix.Expr[float64]
)

// A prior says what is assumed of the data, once each column has a variance of 1.
type prior struct {
	length float64 // the distance over which the function changes much
	noise  float64 // the variance of the error in each target
}

// A process is a Gaussian process with a squared exponential kernel, fitted to some points.
type process struct {
	prior
	features, target scaler
	points           dense // scaled, with a row for each
	factor           dense // L, where L Lᵀ is the covariance of the noisy targets
	whitened         dense // L⁻¹ y, of the scaled targets y
}

// fit takes a row of x and of y for each point. The process's matrices belong to the place of those.
func fit(x, y dense, assumed prior) (p *process, err error) {
	if !(assumed.length > 0 && assumed.noise >= 0) {
		return nil, fmt.Errorf("the length %v must be positive, and the noise %v not negative", assumed.length, assumed.noise)
	}
	p = &process{prior: assumed}
	if p.features, err = newScaler(x); err != nil {
		return nil, err
	}
	if p.target, err = newScaler(y); err != nil {
		return nil, err
	}
	if p.points, err = p.features.scale(x.Expr).Eval(); err != nil {
		return nil, err
	}
	n, _ := x.Dims()
	p.factor, err = p.covariance(p.points.Expr).Add(matrix.Identity[float64](n).Scale(p.noise)).Cholesky()
	if errors.Is(err, matrix.ErrDomain) {
		return nil, fmt.Errorf("points that are nearly the same need more noise: %w", err)
	} else if err != nil {
		return nil, err
	}
	if p.whitened, err = p.factor.SolveLower(p.target.scale(y.Expr)); err != nil {
		return nil, err
	}
	return p, nil
}

// covariance returns the kernel, with a row for each fitted point and a column for each of the others.
func (p *process) covariance(others expr) expr {
	squares := func(x expr) expr { return x.MulElem(x).Sum(matrix.PerRow) }
	products := p.points.MatMul(others.Transpose())
	squaredDistances := squares(p.points.Expr).Add(squares(others).Transpose()).Sub(products.Scale(2)).AtLeast(0)
	return squaredDistances.Scale(-0.5 / (p.length * p.length)).Exp()
}

// logLikelihood returns that of the scaled targets. The better of two priors has the greater one.
func (p *process) logLikelihood() (float64, error) {
	n, _ := p.points.Dims()
	misfit := p.whitened.Dot(p.whitened).Scale(0.5)
	complexity := p.factor.Diagonal().Log().Sum(matrix.All)
	return misfit.Add(complexity).Shift(float64(n) * math.Log(2*math.Pi) / 2).Neg().Value()
}

// predict returns a row for each row of x: the function's mean there, and its variance without the noise.
func (p *process) predict(x dense) (dense, error) {
	const bandRows = 2048 // that are predicted at once, which bounds the memory
	rows, _ := x.Dims()
	var bands []matrix.Operand[float64]
	for from := 0; from < rows; from += bandRows {
		band, err := p.predictBand(x.Rows(from, min(from+bandRows, rows)))
		if err != nil {
			return nil, err
		}
		defer band.Close()
		bands = append(bands, band)
	}
	return matrix.Full(0, 2, 0.0).Stack(bands...)
}

func (p *process) predictBand(x expr) (dense, error) {
	v, err := p.factor.SolveLower(p.covariance(p.features.scale(x)))
	if err != nil {
		return nil, err
	}
	defer v.Close()
	mean := v.Transpose().MatMul(p.whitened)
	explained := v.MulElem(v).Sum(matrix.PerCol).Transpose()
	variance := matrix.Const(1.0).Sub(explained).AtLeast(0)

	deviation := p.target.deviation // which takes them back to the target's units
	return mean.MulElem(deviation).Add(p.target.mean).Augment(variance.MulElem(deviation.Pow(2)))
}

// A scaler gives each column a mean of 0 and, unless it is constant, a variance of 1.
type scaler struct{ mean, deviation dense }

func newScaler(x dense) (s scaler, err error) {
	if s.mean, err = x.Mean(matrix.PerCol).Eval(); err != nil {
		return s, err
	}
	varies := x.Max(matrix.PerCol).Greater(x.Min(matrix.PerCol))
	s.deviation, err = matrix.Where(varies, x.StdDev(matrix.PerCol), matrix.Const(1.0)).Eval()
	return s, err
}

func (s scaler) scale(x expr) expr { return x.Sub(s.mean).DivElem(s.deviation) }
