// Gaussian fits a Gaussian process to a table, and predicts a mean and a variance at other points.
//
//	gaussian -train wines.csv -target quality -at new-wines.csv -out predictions.csv
//
// Both tables have a line of names. Every column of the first is a feature, but for the target
// and those that -without names. Without the tables, it makes small ones of its own.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/daphne-lite/daphne-lite/matrix"
	"github.com/daphne-lite/daphne-lite/matrix/matio"
)

type options struct {
	prior
	train, target, at, out, device string
	without                        []string
	repeat                         int
}

func main() {
	var o options
	flag.StringVar(&o.train, "train", "", "the `table` of the points to fit")
	flag.StringVar(&o.target, "target", "", "the `column` to predict")
	flag.Func("without", "a `column` that is no feature; may be repeated", func(name string) error {
		o.without = append(o.without, name)
		return nil
	})
	flag.StringVar(&o.at, "at", "", "the `table` of the points to predict")
	flag.StringVar(&o.out, "out", "", "the `file` for the means and variances; without one they are printed")
	flag.Float64Var(&o.length, "length", 1, "the kernel's length scale, in standard deviations of the features")
	flag.Float64Var(&o.noise, "noise", 0.1, "the variance of the noise, as a fraction of the target's")
	flag.StringVar(&o.device, "device", "auto", "host, cuda, vulkan or auto")
	flag.IntVar(&o.repeat, "repeat", 0, "do it all so many more `times`, and print how long each took")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() > 0 {
		log.Fatalf("%s is not a flag; see -help", flag.Arg(0))
	}
	if err := run(o, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(o options, out io.Writer) error {
	if o.train == "" && o.target == "" && o.at == "" {
		folder, err := os.MkdirTemp("", "gaussian")
		if err != nil {
			return err
		}
		defer os.RemoveAll(folder)
		if o, err = withSample(o, folder); err != nil {
			return err
		}
	}
	if o.train == "" || o.target == "" || o.at == "" {
		return errors.New("give all of -train, -target and -at, or none")
	}
	runtime, err := matrix.Open(matrix.Config{Device: o.device})
	if err != nil {
		return err
	}
	defer runtime.Close()
	if err := regress(o, runtime, out); err != nil {
		return err
	}
	for range o.repeat {
		began := time.Now()
		if err := regress(o, runtime, io.Discard); err != nil {
			return err
		}
		fmt.Fprintf(out, "%.3f ms\n", time.Since(began).Seconds()*1000)
	}
	return nil
}

// regress goes from the tables to the predictions. A GPU sends back only those, and the likelihood.
func regress(o options, runtime *matrix.Runtime, out io.Writer) error {
	scope := matrix.NewScope(context.Background(), runtime)
	defer scope.Close() // and with it every matrix that comes of the tables
	t, err := readTables(o, scope)
	if err != nil {
		return err
	}
	p, err := fit(t.x, t.y, o.prior)
	if err != nil {
		return err
	}
	predictions, err := p.predict(t.at)
	if err != nil {
		return err
	}
	likelihood, err := p.logLikelihood()
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "log likelihood %.6f\n", likelihood)
	if o.out != "" {
		return matio.Write(o.out, predictions)
	}
	_, err = fmt.Fprintf(out, "means and variances\n%.4f\n", predictions)
	return err
}
