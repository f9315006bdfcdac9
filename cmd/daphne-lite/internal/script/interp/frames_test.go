package interp_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/daphne-lite/daphne-lite/kernels"
)

const (
	frameRows   = 100_000
	columnBytes = 8 * frameRows
)

// savedFrame returns the statement that reads a frame F, whose columns a, b and c are 1, 2 and 3 throughout.
func savedFrame(t *testing.T) string {
	return fmt.Sprintf("F = readFrame(%q);", saved(t, "a,b,c\n"+strings.Repeat("1.0,2.0,3.0\n", frameRows)))
}

func saved(t *testing.T, table string) string {
	path := filepath.Join(t.TempDir(), "table.csv")
	if err := os.WriteFile(path, []byte(table), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// These choose the column b in each way that there is, and print 2 for each.
const choosingColumns = `
	G = cbind(setColLabels(F[, [1, 0] ], "x", "y"), F[[, [0, 1, 0] ]]);
	b = as.matrix(F[, "b"]);
	H = {"z": b};
	began = now();
	print(mean(b)); print(mean(as.matrix(G[, "x"]))); print(mean(as.matrix<f64>(G[, 2:]))); print(mean(as.matrix(H)));
	print(ncol(F) + ncol(G) + ncol(H) + ncol(b));`

// extraBytes returns how much more of the host's memory a script takes than reading its frame does.
func extraBytes(t *testing.T, script, want string) int {
	read := savedFrame(t)
	peak := func(script, want string) int {
		e := open(t, kernels.Config{Device: "host", Strict: true})
		if got := run(t, e, read+script); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		return e.Report().Devices[0].PeakBytes
	}
	return peak(script, want) - peak("", "")
}

func TestChoosingAColumnCopiesNothing(t *testing.T) {
	if extra := extraBytes(t, choosingColumns, "2\n2\n2\n2\n8"); extra >= columnBytes/2 {
		t.Errorf("choosing took %d more bytes, and a column has %d", extra, columnBytes)
	}
}

func TestFramesShareTheDeviceCopyOfAColumn(t *testing.T) {
	e := open(t, kernels.Config{Device: "fake", Strict: true})
	if got := run(t, e, savedFrame(t)+choosingColumns); got != "2\n2\n2\n2\n8" {
		t.Fatal(got)
	}
	if gpu := e.Report().Devices[1]; gpu.BytesIn/columnBytes != 1 || gpu.BytesOut >= columnBytes/2 {
		t.Errorf("%d bytes went up and %d came down, for one column of %d", gpu.BytesIn, gpu.BytesOut, columnBytes)
	}
}

func TestAColumnIsFreedAtItsLastUse(t *testing.T) {
	// Each step needs one new column, and drops one.
	const script = `F = F[, 0:2];
		for (i in 1:10) F = cbind(F[, 1], {"next": as.matrix(F[, 0]) + as.matrix(F[, 1])});
		print(mean(as.matrix(F[, 1])));`
	if extra := extraBytes(t, script, "233"); extra >= 2*columnBytes {
		t.Errorf("ten steps took %d more bytes, and a column has %d", extra, columnBytes)
	}
}

// Strings are made of pieces that mean something to some reader of tables.
func TestEveryStringSurvivesAFile(t *testing.T) {
	pieces := []string{"", " ", "\t", ",", ";", "|", `"`, "'", "\n", "\r", "\r\n", "#", "%", "//", "=", "-", "+", "@",
		"1", "007", "1.5", "1,5", "nan", "NA", "TRUE", "a", "é", "\ufeff", "\u00a0", "\x1a", `\`}
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	e := open(t, kernels.Config{Device: "host", Strict: true})
	random := rand.New(rand.NewPCG(1, 2))
	folder := t.TempDir()
	for range 100 {
		literal := func() string {
			var s string
			for range random.IntN(4) {
				s += pieces[random.IntN(len(pieces))]
			}
			return `"` + escape.Replace(s) + `"`
		}
		rows := 1 + random.IntN(4)
		var columns []string
		for j := range 1 + random.IntN(3) {
			cells := make([]string, rows)
			isText := random.IntN(3) > 0
			for i := range cells {
				cells[i] = []string{"1.234", "nan", "0.0", "2020.0"}[random.IntN(4)]
				if isText {
					cells[i] = literal()
				}
			}
			columns = append(columns, fmt.Sprintf("%s + %d: [%s]", literal(), j, strings.Join(cells, ", ")))
		}
		frame := "F = {" + strings.Join(columns, ", ") + "};"
		const show = `print(typeOf(F)); print("<" + as.matrix<str>(F) + ">");`
		path := filepath.Join(folder, []string{"f.csv", "f.tsv", "f.csv.gz", "f.parquet"}[random.IntN(4)])
		want := run(t, e, frame+show)
		got := run(t, e, fmt.Sprintf("%s write(F, %q); F = readFrame(%[2]q); %s", frame, path, show))
		if got != want || !strings.HasPrefix(got, "Frame(") {
			t.Fatalf("%q through %s:\ngot  %q\nwant %q", frame, filepath.Base(path), got, want)
		}
	}
}

func TestReadFrameInfersLabelsAndTypes(t *testing.T) {
	const late = 1500 // rows, which is more than are sampled
	types := strings.NewReplacer("std::string", "str", "int64_t", "int", "double", "float")
	e := open(t, kernels.Config{Device: "host", Strict: true})
	for _, c := range []struct{ table, options, want, warning string }{
		{"day,city,rain,n\n2024-01-05,Lima,12%,1\n2024-01-06, \" Oslo\" ,80%,-2\n\n", "",
			"2x4, [day:str, city:str, rain:float, n:int])\n2024-01-05 Lima 0.12 1\n2024-01-06  Oslo 0.8 -2", ""},
		{"day;v\n05.01.2024;1,5\n06.01.2024;2\n", "", "2x2, [day:str, v:float])\n05.01.2024 1.5\n06.01.2024 2", ""},
		{"Bob,5\nAl,6\n", "", "2x2, [col_0:str, col_1:int])\nBob 5\nAl 6", ""},
		{"a,b,\n1,x,\n2,\"y\nz\",\n", "", "2x2, [a:int, b:str])\n1 x\n2 y\nz", ""},
		{"n,c,s,e\nBob,NA,,\nAl,x,5,\n", "", "2x4, [n:str, c:str, s:float, e:float])\nBob NA nan nan\nAl x 5 nan", ""},
		{"n,c,s\nBob,Oslo,\nAl,,5\n", "", "2x3, [n:str, c:str, s:float])\nBob Oslo nan\nAl  5", ""},
		{"id\n9007199254740993\n-9223372036854775807\n", "", "2x1, [id:int])\n9007199254740993\n-9223372036854775807", ""},
		{"a,b\n1,x\n2,y\n", `, columns=["b", "a"], strings="a"`, "2x2, [b:str, a:str])\nx 1\ny 2", ""},
		{"a,b\n1,2\n,\n3,4\n,\n", ", keepEmptyRows=true", "3x2, [a:float, b:float])\n1 2\nnan nan\n3 4", ""},
		{",a\n0,x\n1,y\n", ", dropRowNumbers=true", "2x1, [a:str])\nx\ny", ""},
		{"name,city\nBob,Oslo\n", ", header=false", "2x2, [col_0:str, col_1:str])\nname city\nBob Oslo", ""},
		{"a,b,c\n" + strings.Repeat("1,2,\n", late) + "0.5,3,x\n", "", "1501x3, [a:float, b:int, c:str])\n1 2 \n", ""},

		{"a,b\n" + strings.Repeat("1.50,2\n", late) + "n/a!,3\n", "", "1501x2, [a:str, b:int])\n1.50 2\n",
			`line 1502, column 1: "n/a!" is not a number, so its column is read as strings; if strings are meant, name "a" in`},
		{"conc\n<0.01\n0.5\n0.7\n", "", "3x1, [conc:str])\n<0.01\n0.5\n0.7", `line 2, column 1: "<0.01" is not a number`},
		{"zip,n\n02134,0\n", "", "1x2, [zip:int, n:int])\n2134 0", `"02134" is read as a number, and loses digits; if strings are meant, name "zip" in`},
		{"id,n\n9007199254740993,1\n,2\n", "", "2x2, [id:float, n:int])", `"9007199254740993" is read as a number, and loses digits`},
		{"name;city\nBob;Oslo, N\n", "", "1x2, [name:str, city:str])\nBob Oslo, N", "line 1 is read as the header, but may be data"},
		{"name,code\nBob,A1\nAl,17\nCy,B2\n", "", "3x2, [name:str, code:str])\nBob A1\nAl 17\nCy B2", "line 1 is read as the header"},
		{"name,home\nBob,Flat 3 Main St\nAl,Flat 4 High St\n", ", header=true", "2x2, [name:str, home:str])\nBob Flat 3 Main St", ""},
		{"room\nRoom 5\nRoom 6\n", "", "2x2", "its lines are parted at spaces"},
		{"a,b\nx,1\n#y,2\n", "", "1x2, [a:str, b:int])\nx 1", "line 3 is left out as a comment"},
		{"a,b\n1,2\n,\n3,4\n", "", "2x2, [a:int, b:int])\n1 2\n3 4", "line 3 is an empty row"},
	} {
		out := types.Replace(run(t, e, fmt.Sprintf("print(readFrame(%q%s));", saved(t, c.table), c.options)))
		warnings, got, _ := strings.Cut(out, "Frame(")
		if !strings.HasPrefix(got, c.want) || !strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
			t.Errorf("%.60q%s:\ngot  %.300q\nwant %q, with the warning %q", c.table, c.options, out, c.want, c.warning)
		}
	}
}

// A frame of one type must go wherever a matrix does.
func TestFramesMoveTheirCellsAsMatricesDo(t *testing.T) {
	steps := []string{
		"X = X[1:, ];", "X = X[, 1:];", "X = X[-1, ];", "X = X[seq(nrow(X) - 1, 0, -1), ];", "X = X[ [0, -1, 0], [-1, 0] ];",
		"X = X[[as.matrix(X[, 0]) >= mean(as.matrix(X[, 0])), ]];", "X = X[[, seq(1, ncol(X)) % 2 ]];",
		"X = order(X, -1 + ncol(X), 0, false, true, false);", "X = rbind(X, X[0, ]);", "X = cbind(X, X);",
		"for (i in 1:5) X = rbind(X, X[i - 1, ]);", "for (i in 1:5) X = cbind(X, X[, 0]);", "Y = X; X = cbind(X, X[, 0]); X = cbind(X, cbind(Y, Y));",
	}
	onEach(t, []string{"host", "fake"}, kernels.Config{Strict: true}, func(t *testing.T, e *kernels.Engine) {
		random := rand.New(rand.NewPCG(3, 4))
		for seed := range 40 {
			start := fmt.Sprintf("X = as.f64(randUniform(%d, %d, 0, 3, %d));", 1+random.IntN(30), 1+random.IntN(40), seed)
			var script string
			for range 4 {
				script += "if (min(nrow(X), ncol(X)) == 1) X = cbind(rbind(X, X), rbind(X, X)); " + steps[random.IntN(len(steps))]
			}
			script += "print(as.matrix(X));"
			want := run(t, e, start+script)
			if got := run(t, e, start+"X = as.frame(X);"+script); got != want || !strings.HasPrefix(got, "DenseMatrix") {
				t.Fatalf("%s %s:\ngot  %s\nwant %s", start, script, got, want)
			}
		}
	})
}
