// Search is an HTTP service that finds the vectors with the greatest inner products, exactly.
//
//	search -file index.safetensors -dimensions 3
//	curl localhost:8080/add -d '{"ids": [7, 8], "vectors": [[1, 0, 0], [0, 0.6, 0.8]]}'
//	curl localhost:8080/query -d '{"vectors": [[0, 1, 0]], "k": 1}'
//	curl localhost:8080/delete -d '{"ids": [7]}'
//
// It loads the file if that exists, and saves it on POST /save and on Ctrl-C. With -random,
// a new index starts with vectors of its own. It asks its clients for no password.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/daphne-lite/daphne-lite/matrix"
)

type options struct {
	address, file, device                string
	dimensions, random, capacity, gpuMiB int
}

func main() {
	var o options
	flag.StringVar(&o.address, "address", "127.0.0.1:8080", "where to listen; the port 0 takes a free one")
	flag.StringVar(&o.file, "file", "", "the index's .safetensors or .npz `file`")
	flag.IntVar(&o.dimensions, "dimensions", 384, "of the vectors of a new index")
	flag.IntVar(&o.random, "random", 0, "start a new index with so many random `vectors`, whose ids count from 0")
	flag.IntVar(&o.capacity, "capacity", 10_000_000, "the most `vectors` that the index takes")
	flag.StringVar(&o.device, "device", "auto", "host, cuda, vulkan or auto")
	flag.IntVar(&o.gpuMiB, "gpu-memory", 0, "the GPU's budget in `MiB`, or 0 for all of its memory")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() > 0 {
		log.Fatalf("%s is not a flag; see -help", flag.Arg(0))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o, os.Stdout)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// run serves until ctx ends.
func run(ctx context.Context, o options, out io.Writer) error {
	runtime, err := matrix.Open(matrix.Config{Device: o.device, DeviceMemory: o.gpuMiB << 20})
	if err != nil {
		return err
	}
	defer runtime.Close()
	x, err := openIndex(runtime, o)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", o.address)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%d vectors of %d dimensions at http://%s\n", x.size(), x.dimensions, listener.Addr())

	// The timeouts keep a slow client from holding its turn for ever.
	service := &http.Server{Handler: newHandler(x, o.file), ReadTimeout: time.Minute, WriteTimeout: 5 * time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- service.Serve(listener) }()
	select {
	case err = <-failed:
	case <-ctx.Done():
		err = service.Shutdown(context.Background()) // which lets the requests under way finish
	}
	if o.file == "" {
		return err
	}
	return errors.Join(err, x.save(o.file))
}

// openIndex loads the index's file, or else makes a new index.
func openIndex(runtime *matrix.Runtime, o options) (*index, error) {
	if _, err := os.Stat(o.file); !errors.Is(err, fs.ErrNotExist) {
		return loadIndex(runtime, o.file, o.capacity)
	}
	if o.dimensions < 1 || o.random < 0 || o.random > o.capacity {
		return nil, fmt.Errorf("-dimensions must be positive, and -random from 0 to the capacity of %d", o.capacity)
	}
	ids, err := matrix.Index(matrix.PerRow, o.random, 1).Values(runtime)
	if err != nil {
		return nil, err
	}
	x, err := newIndex(runtime, ids, matrix.RandNormal[float32](o.random, o.dimensions, 0, 1, 1), o.capacity)
	if err != nil || o.file == "" {
		return x, err
	}
	return x, x.save(o.file) // to find out now, and not at the end, if it cannot be saved
}
