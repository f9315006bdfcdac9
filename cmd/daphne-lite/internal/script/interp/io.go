package interp

import (
	"fmt"
	"io"
	"time"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
	"github.com/daphne-lite/daphne-lite/internal/matfile"
	"github.com/daphne-lite/daphne-lite/internal/ranks"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// printedName returns a value type as DAPHNE prints it.
func printedName(t check.ValueType) string {
	return [...]string{
		check.Bool: "bool", check.SI8: "int8_t", check.UI8: "uint8_t", check.SI32: "int32_t", check.UI32: "uint32_t",
		check.Size: "uint64_t", check.SI64: "int64_t", check.UI64: "uint64_t",
		check.F32: "float", check.F64: "double", check.Str: "std::string",
	}[t]
}

// heading returns the type of a value as DAPHNE prints it.
func heading(v value) string {
	name := printedName(v.Value)
	switch {
	case v.Kind == check.Frame:
		return fmt.Sprintf("Frame(%v, [%s])", v.shape(), v.dataFrame().schema())
	case v.Kind == check.Matrix:
		return fmt.Sprintf("DenseMatrix(%v, %s)", v.matrix().shape(), name)
	case v.Kind == check.List:
		return fmt.Sprintf("List(%d, DenseMatrix, %s)", len(v.ref.(*list).items), name)
	case v.Value == check.Str:
		return "const char*"
	default:
		return name
	}
}

// settle comes before anything that the world can see, which must not happen if
// earlier work fails.
func (at cursor) settle() {
	at.flush()
	at.must(at.in.engine.Check())
}

func printValue(c *call) value {
	w := c.in.options.Stdout
	if c.flag(2, false) {
		w = c.in.options.Stderr
	}
	c.print(w, c.args[0], c.flag(1, true))
	return value{}
}

func (at cursor) print(w io.Writer, v value, newline bool) {
	at.settle()
	switch v.Kind {
	case check.Matrix:
		at.must(at.in.engine.Access(at.array(v), alloc.Read, func(g kernels.Grid) error {
			return at.in.printCells(w, v, at.in.formatter(v.Value, fileGrid(g)))
		}))
		return
	case check.Frame:
		at.printFrame(w, v)
		return
	}
	var line []byte
	if v.Kind == check.List {
		line = []byte(heading(v))
	} else if s, ok := v.ref.(text); ok {
		line = []byte(s.content)
	} else {
		line = appendNumber(nil, at.number(v), 'g')
	}
	if newline || v.Kind == check.List {
		line = append(line, '\n')
	}
	_, err := w.Write(line)
	at.must(err)
	if l, ok := v.ref.(*list); ok {
		for _, item := range l.items {
			at.print(w, item, true)
		}
	}
}

// formatter returns how print shows cells of a value type.
func (in *Interpreter) formatter(t check.ValueType, g matfile.Grid) matfile.Formatter {
	const digits = 6
	if t == check.Str {
		return g.TextFormatter(in.words.Texts())
	}
	return g.Formatter(digits)
}

// printCells prints a matrix or a frame.
func (in *Interpreter) printCells(w io.Writer, v value, format matfile.Formatter) error {
	const chunk = 1 << 16
	shape := v.shape()
	b := append([]byte(heading(v)), '\n')
	flush := func() error {
		_, err := w.Write(b)
		b = b[:0]
		if err == nil && in.interrupted.Load() {
			return in.ctx.Err()
		}
		return err
	}
	for i := range shape.Rows {
		for j := range shape.Cols {
			if j > 0 {
				b = append(b, ' ')
			}
			b = format(b, i, j)
			if len(b) > 2*chunk { // Only a very long row is cut in the middle.
				if err := flush(); err != nil {
					return err
				}
			}
		}
		b = append(b, '\n')
		if len(b) > chunk {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	_, err := w.Write(b)
	return err
}

func fileGrid(g kernels.Grid) matfile.Grid {
	return matfile.Grid{Shape: matfile.Shape(g.Shape), Type: matfile.Type(g.Type), Bytes: g.Bytes, Pitch: g.Pitch}
}

// fileTypes tells the checker the value types of files, as far as it is safe to.
type fileTypes struct{ written bool }

func (f *fileTypes) readRule(x *check.Expr, _ []check.Type) ([]check.Type, error) {
	if path := x.Args[0].Literal; path != nil && !f.written {
		return one(matrixOf(check.Named(matfile.DeclaredType(path.Text))))
	}
	return one(matrixOf(check.Unknown))
}

func (f *fileTypes) writeRule(*check.Expr, []check.Type) ([]check.Type, error) {
	f.written = true
	return nil, nil
}

func readMatrix(c *call) value {
	options := c.readOptions()
	if c.has(readName) {
		options.Array = c.text(readName)
	}
	options.KeepNarrow = c.flag(readKeepNarrow, false)
	var a *kernels.Array
	content, err := matfile.Read(c.in.ctx, fileHost(c.in.engine, &a), c.text(0), options)
	if err != nil {
		a.Close()
	}
	c.must(err)
	if shape := kernels.Shape(content.Shape); shape != a.Shape() {
		defer a.Close()
		a, err = c.in.engine.Clone(a, shape.Whole())
		c.must(err)
	}
	c.observe()
	if content.IsText {
		return c.adopt(check.Str, a, nil)
	}
	return c.adopt(valueType(a.Type()), a, nil)
}

// fileHost returns a host that builds a file's matrix in an engine, and stores it in *a.
func fileHost(e *kernels.Engine, a **kernels.Array) matfile.Host {
	return matfile.Host{
		Room:        e.Host().Room(),
		ErrNoMemory: alloc.ErrNoMemory,
		Threads:     e.Threads(),
		Group:       (*ranks.Group)(e.World()),
		Build: func(t matfile.Type, size matfile.Shape, fill func(matfile.Grid) error) (err error) {
			cells, shape := op.Type(t), kernels.Shape(size)
			if fill == nil {
				*a, err = kernels.NewArray(cells, shape)
				return err
			}
			*a, err = e.Build(cells, shape, func(g kernels.Grid) error { return fill(fileGrid(g)) })
			return err
		},
		BuildShards: func(t matfile.Type, shards []int, cols int, fill func(matfile.Grid) error) (err error) {
			(*a).Close()
			*a, err = e.BuildShards(op.Type(t), shards, cols, func(g kernels.Grid) error { return fill(fileGrid(g)) })
			return err
		},
		Attach: func(t matfile.Type, shape matfile.Shape, source matfile.Source) (err error) {
			*a, err = e.FromSource(op.Type(t), kernels.Shape(shape), source)
			return err
		},
	}
}

func writeMatrix(c *call) value {
	c.settle()
	var texts []string
	if c.args[0].Value == check.Str {
		texts = c.in.words.Texts()
	}
	entry, path := fileEntry(c.in.engine, c.array(0)), c.text(1)
	c.must(matfile.WriteError(path, matfile.Write(c.in.ctx, path, entry, texts)))
	c.observe()
	return value{}
}

func fileEntry(e *kernels.Engine, a *kernels.Array) matfile.Entry {
	return matfile.Entry{
		Type: matfile.Type(a.StoredAs()), Shape: matfile.Shape(a.Shape()), Room: e.Host().Room(),
		Group: (*ranks.Group)(e.World()), Shards: e.Shards(a),
		Lend: func(first, end int, use func(matfile.Grid) error) error {
			return e.ReadBands(a, first, end, func(g kernels.Grid) error { return use(fileGrid(g)) })
		},
		LendShard: func(first, end int, use func(matfile.Grid) error) error {
			return e.ReadShard(a, first, end, func(g kernels.Grid) error { return use(fileGrid(g)) })
		},
	}
}

func stop(c *call) value {
	c.settle()
	reason := "unspecified reason"
	if c.has(0) {
		reason = c.text(0)
	}
	c.fail("system stopped: %s", reason)
	return value{}
}

func now(c *call) value {
	c.in.finish(c.Pos)
	group := (*ranks.Group)(c.in.engine.World())
	if group == nil {
		return numberValue(check.SI64, op.Of(time.Now().UnixNano()))
	}
	// Rank 0 reads its clock only once all have come this far, so that a time is that of the slowest.
	c.must(group.Agree())
	instant := group.Words([]uint64{uint64(time.Now().UnixNano())})[0]
	return numberValue(check.SI64, op.Of(int64(instant)))
}
