package prim

import (
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/gpulinalg"
)

// factorising returns a GPU program that calls f with the step's results and then its operands.
func factorising(f func(p *gpulinalg.Program, m []gpulinalg.View, params any)) func(*gpuCall) error {
	return func(g *gpuCall) error {
		views := make([]gpulinalg.View, len(g.Batch.Operands))
		for i, m := range g.Batch.Operands {
			views[i] = gpulinalg.View(m)
		}
		return gpulinalg.Run(g.Queue, g.Step.Operands[len(views)-1].Type, func(p *gpulinalg.Program) { f(p, views, g.Params) })
	}
}

func solveOnGPU(p *gpulinalg.Program, m []gpulinalg.View, _ any) {
	if len(m) == 3 {
		p.Solve(m[0], gpulinalg.View{}, m[1], m[2])
	} else {
		p.Solve(m[0], m[1], m[2], m[3])
	}
}

func luOnGPU(p *gpulinalg.Program, m []gpulinalg.View, _ any) {
	cell := func(col int) gpulinalg.View { return m[2].ColRange(col, col+1) }
	p.LU(m[0], m[1], gpulinalg.Summary{Determinant: cell(summaryDeterminant), Log: cell(summaryLog), Norm: cell(summaryNorm)}, m[3])
}

func choleskyOnGPU(p *gpulinalg.Program, m []gpulinalg.View, _ any) { p.Cholesky(m[0], m[1]) }

func triangularOnGPU(p *gpulinalg.Program, m []gpulinalg.View, part any) {
	p.SolveTriangular(m[0], m[1], m[2], gpulinalg.Triangle(part.(Triangle)))
}

func inverseNormOnGPU(p *gpulinalg.Program, m []gpulinalg.View, form any) {
	lower, upper := gpulinalg.Factor{View: m[1], Triangle: gpulinalg.Triangle{Lower: true}}, gpulinalg.Factor{View: m[1]}
	switch form.(Form) {
	case FormLU: // the order of the rows does not change the norm
		lower.Unit = true
		p.InverseNorm(m[0], lower, upper)
	case FormCholesky:
		p.InverseNorm(m[0], lower, gpulinalg.Factor{View: m[1].Transpose()})
	case FormUpper:
		p.InverseNorm(m[0], upper)
	}
}

func qrOnGPU(p *gpulinalg.Program, m []gpulinalg.View, _ any) { p.QR(m[0], m[1], m[2], m[3]) }

func leastSquaresOnGPU(p *gpulinalg.Program, m []gpulinalg.View, rankLimit any) {
	p.LeastSquares(m[0], m[1], m[2], rankLimit.(float64))
}

func reduceSystemOnGPU(p *gpulinalg.Program, m []gpulinalg.View, _ any) {
	p.ReduceSystem(m[0], m[1], m[2], m[3])
}

// suitsSolver is for the spectra, which a GPU finds only with cuSOLVER. It leaves to the host
// the matrices that it finishes sooner.
func suitsSolver(g GPU, shapes []array.Shape) bool {
	const solverSide = 256
	a := shapes[len(shapes)-1]
	return min(a.Rows, a.Cols) >= solverSide && g.HasSolver()
}

func eigenOnGPU(p *gpulinalg.Program, m []gpulinalg.View, _ any) {
	if len(m) == 2 {
		p.Eigen(m[0], gpulinalg.View{}, m[1])
	} else {
		p.Eigen(m[0], m[1], m[2])
	}
}

func svdOnGPU(p *gpulinalg.Program, m []gpulinalg.View, _ any) {
	if len(m) == 2 {
		p.SVD(gpulinalg.View{}, m[0], gpulinalg.View{}, m[1])
	} else {
		p.SVD(m[1], m[0], m[2], m[3])
	}
}
