// Encoder turns sentences of token ids into embeddings, with a BERT checkpoint as Hugging Face saves it.
//
//	encoder -model all-MiniLM-L6-v2 -ids ids.csv -out embeddings.npy
//
// The ids have a row for each sentence, filled up with the model's padding token. Without
// -model and -ids, it makes a small random model and three sentences of its own.
package main

import (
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
	model, ids, out, device string
	repeat                  int
}

func main() {
	var o options
	flag.StringVar(&o.model, "model", "", "the `folder` of config.json and model.safetensors")
	flag.StringVar(&o.ids, "ids", "", "a `file` with a row of token ids for each sentence, such as .csv or .npy")
	flag.StringVar(&o.out, "out", "", "the `file` for the embeddings; without one they are printed")
	flag.StringVar(&o.device, "device", "auto", "host, cuda, vulkan or auto")
	flag.IntVar(&o.repeat, "repeat", 0, "embed so many more `times`, and print how long each took")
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
	if (o.model == "") != (o.ids == "") {
		return errors.New("give both -model and -ids, or neither")
	}
	if o.model == "" {
		folder, err := os.MkdirTemp("", "encoder")
		if err != nil {
			return err
		}
		defer os.RemoveAll(folder)
		o.model = folder
		if o.ids, err = writeSample(folder); err != nil {
			return err
		}
	}

	runtime, err := matrix.Open(matrix.Config{Device: o.device})
	if err != nil {
		return err
	}
	defer runtime.Close()
	model, err := load(o.model, runtime)
	if err != nil {
		return err
	}
	ids, err := matio.Read[int64](o.ids, runtime)
	if err != nil {
		return err
	}
	sentences, length := ids.Dims()
	b, err := model.newBatch(sentences, length, runtime)
	if err != nil {
		return err
	}
	request, err := ids.Values()
	if err != nil {
		return err
	}
	for i := range 1 + max(o.repeat, 0) {
		began := time.Now()
		if _, err := b.embed(request); errors.Is(err, matrix.ErrRange) {
			return fmt.Errorf("%s: the ids must be from 0 to %d: %w", o.ids, model.Words-1, err)
		} else if err != nil {
			return err
		}
		if i > 0 {
			fmt.Fprintf(out, "%.3f ms\n", time.Since(began).Seconds()*1000)
		}
	}
	if o.out != "" {
		return matio.Write(o.out, b.embeddings)
	}
	_, err = fmt.Fprintf(out, "%.3f\n", b.embeddings)
	return err
}
