package main

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/daphne-lite/daphne-lite/matrix"
	"github.com/daphne-lite/daphne-lite/matrix/matio"
)

// tables are the numbers in the two files.
type tables struct {
	x, y dense // the features and the target of the points to fit
	at   dense // the same features, of the points to predict
}

// readTables finds the columns by their names, so the files may have them in any order.
func readTables(o options, place matrix.Place) (t tables, err error) {
	target := named(o.target)
	if t.y, _, err = readTable(o.train, matio.Options{Columns: target}, place); err != nil {
		return t, err
	}
	var features []string
	if t.x, features, err = readTable(o.train, matio.Options{Without: append(target, named(o.without...)...)}, place); err != nil {
		return t, err
	}
	t.at, _, err = readTable(o.at, matio.Options{Columns: named(features...)}, place)
	return t, err
}

func named(names ...string) (columns []matio.Column) {
	for _, name := range names {
		columns = append(columns, matio.ColumnNamed(name))
	}
	return columns
}

// readTable returns some columns of a file and their names. It refuses a table that has gaps.
func readTable(path string, chosen matio.Options, place matrix.Place) (dense, []string, error) {
	chosen.Warn = func(message string) { log.Print(message) }
	m, labels, err := matio.ReadWith[float64](path, chosen, place)
	if err != nil {
		return nil, nil, err
	}
	if rows, cols := m.Dims(); rows == 0 || cols == 0 {
		return nil, nil, fmt.Errorf("%s has %d rows of %d columns to use", path, rows, cols)
	}
	isUnusable := func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) }
	return m, labels.Names, m.Access(matrix.Read, func(cells matrix.Cells[float64]) error {
		for i := range cells.Rows {
			if j := slices.IndexFunc(cells.Row(i), isUnusable); j >= 0 {
				return fmt.Errorf("%s: %q is missing or infinite in row %d of the data", path, labels.Names[j], i+1)
			}
		}
		return nil
	})
}

// withSample writes two small files in a folder, and returns options that name them. The
// height is sin(east) + north/2, with noise. The last point to predict is far from all the others.
func withSample(o options, folder string) (options, error) {
	random := rand.New(rand.NewPCG(1, 2))
	var train strings.Builder
	train.WriteString("site,east,north,height\n")
	for i := range 200 {
		east, north := 6*random.Float64(), 2*random.Float64()
		fmt.Fprintf(&train, "S%d,%.3f,%.3f,%.3f\n", i, east, north, math.Sin(east)+north/2+0.1*random.NormFloat64())
	}
	o.train, o.at = filepath.Join(folder, "train.csv"), filepath.Join(folder, "at.csv")
	o.target, o.without = "height", []string{"site"}
	if err := os.WriteFile(o.train, []byte(train.String()), 0o600); err != nil {
		return o, err
	}
	return o, os.WriteFile(o.at, []byte("north,east\n1,1.571\n1,4.712\n1,20\n"), 0o600)
}
