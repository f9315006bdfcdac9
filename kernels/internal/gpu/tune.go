package gpu

import (
	"os"
	"strconv"
)

func tune(name string, usual int) int {
	if n, err := strconv.Atoi(os.Getenv("T_" + name)); err == nil {
		return n
	}
	return usual
}
