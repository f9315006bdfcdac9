package prim

import "github.com/daphne-lite/daphne-lite/kernels/internal/linalg"

func qrOnHost(h *hostCall) error { return h.inFloats(qrIn[float32], qrIn[float64]) }

func qrIn[T linalg.Float](c floatCall[T]) error {
	q, r, sign, a := c.view(0), c.view(1), c.view(2).At(0, 0), c.view(3)
	odd, err := c.ThinQR(q, r, a)
	*sign = 1
	if odd {
		*sign = -1
	}
	return err
}

func leastSquaresOnHost(h *hostCall) error {
	return h.inFloats(leastSquaresIn[float32], leastSquaresIn[float64])
}

func leastSquaresIn[T linalg.Float](c floatCall[T]) error {
	x, a, b := c.view(0), c.view(1), c.view(2)
	return c.LeastSquares(x, a, b, c.call.Params.(float64))
}

func reduceSystemOnHost(h *hostCall) error {
	return h.inFloats(reduceSystemIn[float32], reduceSystemIn[float64])
}

func reduceSystemIn[T linalg.Float](c floatCall[T]) error {
	return c.ReduceSystem(c.view(0), c.view(1), c.view(2), c.view(3))
}
