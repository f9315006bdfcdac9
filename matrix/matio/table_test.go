package matio_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/daphne-lite/daphne-lite/matrix"
	"github.com/daphne-lite/daphne-lite/matrix/matio"
)

// An outcome is what reading a table gives.
type outcome struct {
	cells    string // The shape and the cells, or the error.
	labels   matio.Labels
	warnings []string
}

func readWith[T matrix.Number](path string, options matio.Options) outcome {
	return readIn[T](matrix.On("host"), path, options)
}

func readIn[T matrix.Number](in matrix.Place, path string, options matio.Options) (o outcome) {
	options.Warn = func(message string) { o.warnings = append(o.warnings, message) }
	m, labels, err := matio.ReadWith[T](path, options, in)
	o.cells, o.labels = asText(m, err), labels
	return o
}

// A tableCase is a file, part of its cells or its error, and part of its one warning, if it has any.
type tableCase struct {
	content       string
	options       matio.Options
	want, warning string
}

func checkTables(t *testing.T, cases []tableCase) {
	t.Helper()
	var readings []reading
	defer func() { checkOnRanks[float64](t, readings) }()
	for _, c := range cases {
		path := save(t, "a.csv", c.content)
		readings = append(readings, reading{path, c.options})
		got := readWith[float64](path, c.options)
		if !strings.Contains(got.cells, c.want) {
			t.Errorf("%q: got %s, want %s", c.content, got.cells, c.want)
		}
		switch {
		case c.warning == "" && len(got.warnings) == 0:
		case c.warning == "" || len(got.warnings) != 1 || !strings.Contains(got.warnings[0], c.warning):
			t.Errorf("%q: got the warnings %q, want %q", c.content, got.warnings, c.warning)
		}
	}
}

func named(names ...string) (columns []matio.Column) {
	for _, name := range names {
		columns = append(columns, matio.ColumnNamed(name))
	}
	return columns
}

func at(positions ...int) (columns []matio.Column) {
	for _, position := range positions {
		columns = append(columns, matio.ColumnAt(position))
	}
	return columns
}

func TestNoLineBelowAHeaderVanishes(t *testing.T) {
	checkTables(t, []tableCase{
		{content: "conc\n<0.01\n0.5\n0.7", want: `line 2, column 1: "<0.01" is not a number`},
		{content: "conc\n\n<0.01\n0.5\n0.7", want: `line 3, column 1: "<0.01" is not a number`},
		{content: "a,b\n#DIV/0!,#DIV/0!\n1,2", want: "line 2, column 1"},
		{content: "a,b\nlow,NA\n1,2\n3,4", want: "line 2, column 1"},
		{content: "a,b\nlow,5%\n1,2\n3,4", want: "line 2, column 1"},
		{content: "<0.01\n0.5\n0.7", want: "2x1 [0.5 0.7]", warning: "line 1 is read as the header"},
		{content: "conc\nlow\nlow\n0.5", want: "1x1 [0.5]", warning: "line 2 (and 1 more like it) is left out"},
		{content: "a,b\nm,kg\n1,2", want: "1x2 [1 2]", warning: "line 2 is left out"},
		{content: "Results, final\na,\n9,", want: "1x1 [9]", warning: "line 2 is left out"},
		{content: "a,b\n\nlow,high\n1,2", want: "1x2 [1 2]", warning: "line 1 is left out"},
		{content: "Title\n\nconc\n0.5", want: "1x1 [0.5]"},
		{content: "My report 2026\n\n1\t2\t3", want: "1x3 [1 2 3]"},
		{content: "Title\na|b\n7|", want: "1x2 [7 NaN]"},
		{content: "Tasting notes\na   b\n1   2", want: "1x2 [1 2]"},
		{content: "Title,\nof 2026,\na,b\n1,2", want: "1x2 [1 2]"},

		{content: "a,b\n1,2\n#####,2\n3,4", want: "2x2 [1 2 3 4]", warning: "line 3 is left out as a comment"},
		{content: "id,v\n#1,2\n7,3", want: "1x2 [7 3]", warning: "line 2 is left out as a comment"},
		{content: "v\n1\n#####\n3", want: "2x1 [1 3]", warning: "line 3 is left out as a comment"},
		{content: "a b\n1 2\n##### 2\n3 4", want: "2x2 [1 2 3 4]", warning: "line 3 is left out as a comment"},
		{content: "id,v\n\"#1\",2\n7,3", options: matio.Options{Without: at(0)}, want: "2x1 [2 3]"},
		{content: "#####\n# 1,2\na,b\n1,2\n# checked, twice\n#####\n3,4", want: "2x2 [1 2 3 4]"},
	})
}

func TestSignsAndTruthValuesAreNumbers(t *testing.T) {
	checkTables(t, []tableCase{
		{content: "price\n$5\n$6\n7\n8", want: "4x1 [5 6 7 8]"},
		{content: "rate,share\n12%,5%\n0.07,0.06", want: "2x2 [0.12 0.05 0.07 0.06]"},
		{content: "v\nTRUE\n1\n0", want: "3x1 [1 1 0]"},
		{content: "a,b\nfalse,True\n", want: "1x2 [0 1]"},
		{content: "a;b\n1.234,5 €;-£2\n0,7 %;$-3", want: "2x2 [1234.5 -2 0.007 -3]"},
		{content: "a,b\n\"$1,200.50\",1.1e2%", want: "1x2 [1200.5 1.1]"},
		{content: "p\n5 %\n6 %", want: "2x1 [0.05 0.06]"},
		{content: "min,25%,true\n1,2,3", want: "1x3 [1 2 3]"},
		{content: "a,b\n1,2\n$5%,$", want: `"$5%" is not a number`},
	})
	market := save(t, "a.mtx", "%%MatrixMarket matrix array real general\n1 1\n$5\n")
	if got := read[float64](market); !strings.Contains(got, "is not a number") {
		t.Errorf("a currency sign in Matrix Market: got %s", got)
	}
}

func TestEmptyRowsAreToldOfOrKept(t *testing.T) {
	keep := matio.Options{KeepEmptyRows: true}
	checkTables(t, []tableCase{
		{content: "a,b\n1.5,1.0\n,\n3.5,3.0", want: "2x2 [1.5 1 3.5 3]", warning: "line 3 is an empty row"},
		{content: "level\n4.5\n\n6.5", want: "2x1 [4.5 6.5]", warning: "line 3 is an empty row"},
		{content: "level\n\n4.5\n\n6.5\n\n", want: "2x1 [4.5 6.5]", warning: "line 2 (and 1 more like it)"},
		{content: "\n4.5\n6.5", want: "2x1 [4.5 6.5]", warning: "line 1 is an empty row"},
		{content: "a,b\n1,2\n\n3,4\n,\n\n", want: "2x2 [1 2 3 4]"},
		{content: "a,b\n1.5,1.0\n,\n3.5,3.0\n,\n", options: keep, want: "3x2 [1.5 1 NaN NaN 3.5 3]"},
		{content: "level\n\n4.5\n\n6.5\n\n", options: keep, want: "4x1 [NaN 4.5 NaN 6.5]"},
		{content: "a,b\n1,2\n\n3,4\n\"\",\"\"\n", options: keep, want: "3x2 [1 2 NaN NaN 3 4]"},
	})
	if got := readWith[int32](save(t, "a.csv", "n\n1\n\n2"), keep).cells; !strings.Contains(got, `line 3, column 1: "" is a missing value`) {
		t.Errorf("an empty row among integers: got %s", got)
	}
}

func TestHeadersOfNumbers(t *testing.T) {
	const asData, years = "line 1 is read as data", "country,2020,2021\nPeru,1,2"
	checkTables(t, []tableCase{
		{content: ",0,1\n0,0.5,1.5\n1,2.5,3.5", want: "2x3 [0 0.5 1.5 1 2.5 3.5]", warning: "dropRowNumbers"},
		{content: ",0,1\n0.5,0,1", want: "2x3 [NaN 0 1 0.5 0 1]", warning: asData},
		{content: "0,1,2\n0.5,1.5,2.5", want: "2x3 [0 1 2 0.5 1.5 2.5]", warning: asData},
		{content: "0,1,2\n0.5,1.5,2.5", options: matio.Options{Header: matio.HasHeader}, want: "1x3 [0.5 1.5 2.5]"},
		{content: "0,1,2\n0.5,1.5,2.5", options: matio.Options{Header: matio.NoHeader}, want: "2x3 [0 1 2 0.5 1.5 2.5]"},
		{content: "0\n0.5\n1.5", want: "3x1 [0 0.5 1.5]", warning: asData},
		{content: "0\n1\n0", want: "3x1 [0 1 0]"},
		{content: "2020,2021\n1,2", want: "2x2 [2020 2021 1 2]", warning: asData},
		{content: "25%,50%\n1,2", want: "2x2 [0.25 0.5 1 2]", warning: asData},
		{content: years, options: matio.Options{Without: at(0)}, want: "1x2 [1 2]", warning: "line 1 is read as the header"},
		{content: years, options: matio.Options{Without: named("country")}, want: "1x2 [1 2]"},
		{content: years, options: matio.Options{Columns: named("2021")}, want: "1x1 [2]"},
		{content: "# a,b\n1,2\n3,4", options: matio.Options{Columns: named("b")}, want: "2x1 [2 4]"},
		{content: "a,b\n1,2", options: matio.Options{Header: matio.NoHeader}, want: `line 1, column 1: "a" is not a number`},
	})
}

func TestRowNumbersAreToldOfOrDropped(t *testing.T) {
	drop := matio.Options{DropRowNumbers: true}
	for _, content := range []string{
		",x\n1,0.5\n2,0.7", ",0\n1,0.5\n2,0.7", "Unnamed: 0,x\n1,0.5\n2,0.7",
		"\"\",\"x\"\n\"1\",0.5\n\"2\",0.7", "\"x\"\n\"1\" 0.5\n\"2\" 0.7", "\"x\"\n\"1\",0.5\n\"2\",0.7", "     x\n1  0.5\n2  0.7",
	} {
		checkTables(t, []tableCase{
			{content: content, want: "2x2 [1 0.5 2 0.7]", warning: "seems to number the rows"},
			{content: content, options: drop, want: "2x1 [0.5 0.7]"},
			{content: content, options: matio.Options{Columns: at(0, 1)}, want: "2x2 [1 0.5 2 0.7]"},
		})
	}
	checkTables(t, []tableCase{
		{content: ",a,b\n0,0.5,1.5\n1,2.5,3.5", want: "2x3 [0 0.5 1.5 1 2.5 3.5]", warning: "seems to number the rows"},
		{content: ",mpg\nMazda,21\nFiat,32", options: drop, want: "2x1 [21 32]"},
		{content: "id,x\n0,5\n1,7", options: drop, want: "2x2 [0 5 1 7]"},
	})
}

func TestMarksBetweenThousandsAreNotGuessedInSilence(t *testing.T) {
	checkTables(t, []tableCase{
		{content: "n\n1 200\n3 400", want: "line 2 is ambiguous"},
		{content: "n\n1 200,5\n3 400,5", want: "line 2 is ambiguous"},
		{content: "n\n1,200.5\n3,400.5", want: "line 2 is ambiguous"},
		{content: "n\n1 200\n3 400", options: matio.Options{Separator: ';'}, want: "2x1 [1200 3400]"},
		{content: "n\n1 200\n3 400", options: matio.Options{Separator: ' '}, want: "2x2 [1 200 3 400]"},
		{content: "net price\n1 200\n3 400", want: "2x2 [1 200 3 400]", warning: "may be marks between thousands"},
		{content: "a;b\n1.200;5\n3.400;6", want: "2x2 [1.2 5 3.4 6]", warning: `line 2: the point in "1.200"`},
		{content: "a\n" + strings.Repeat("1\n", 2000) + "1.200", want: "1 1.2]", warning: "line 2002: the point"},
		{content: "a;b\n1.200;5\n3.4;6", want: "2x2 [1.2 5 3.4 6]"},
		{content: "a;b\n1.200;5\n3,4;6", want: "2x2 [1200 5 3.4 6]"},
		{content: "a,b\n1.200,5\n3.400,6", want: "2x2 [1.2 5 3.4 6]"},
	})
}

func TestLabelledTables(t *testing.T) {
	const days, iris = "day;v\n05.01.2024;1,5\n06.01.2024;2,5", "150,4,setosa,versicolor,virginica\n5.1,3.5,1.4,0.2,0\n4.9,3,1.4,0.2,0"
	checkTables(t, []tableCase{
		{content: days, want: `line 2, column 1: "05.01.2024" is not a number; to leave out the column "day", name it in the option without`},
		{content: days, options: matio.Options{Without: named("day")}, want: "2x1 [1.5 2.5]"},
		{content: "Ann,1\nBob,2", want: "give its position, 0, in the option without"},
		{content: "Ann,NA\nBob,2", options: matio.Options{Without: at(0)}, want: "2x1 [NaN 2]"},
		{content: "who,v\nAnn,\nBob,2", options: matio.Options{Without: at(0)}, want: "2x1 [NaN 2]"},
		{content: "who,ok\nAnn,TRUE\nBob,FALSE", options: matio.Options{Without: at(0)}, want: "2x1 [1 0]"},
		{content: "who,v,\nAnn,1,\nBob,2,", options: matio.Options{Without: at(0)}, want: "2x1 [1 2]"},
		{content: "who;at;in;v\nLee, Ann;Rome;May;1,5", options: matio.Options{Columns: at(3)}, want: "1x1 [1.5]"},
		{content: "build;v\n1.2;1,5\n1.3;2,5", options: matio.Options{Without: at(0)}, want: "2x1 [1.5 2.5]"},
		{content: "note,v\n\"two\n\n# lines\",1\nx,2", options: matio.Options{Without: at(0)}, want: "2x1 [1 2]"},
		{content: "who,v\nAnn,1\nBob,2,3\nCy,4", options: matio.Options{Columns: at(1)}, want: "line 3, column 3"},
		{content: "who,v\nAnn,1\nTotal,1\n", options: matio.Options{Without: at(0)}, want: "2x1 [1 1]", warning: "line 3 is read as data, but seems to be a total"},
		{content: "firm,v\nTotal,1\nShell,2", options: matio.Options{Without: at(0)}, want: "2x1 [1 2]"},
		{content: "a:b\n1:2", options: matio.Options{Separator: ':'}, want: "1x2 [1 2]"},
		{content: "a;b\nx;y", options: matio.Options{Coded: at(0, 1)}, want: "with the option header"},
		{content: iris, want: "use the option header or skipLines"},
		{content: iris, options: matio.Options{SkipLines: 1}, want: "2x5 [5.1 3.5 1.4 0.2 0 4.9 3 1.4 0.2 0]"},
		{content: "it's \"open\n1,2", options: matio.Options{SkipLines: 1}, want: "1x2 [1 2]"},
	})
}

func TestNamesAndLevelsComeWithTheMatrix(t *testing.T) {
	for _, c := range []struct {
		content string
		options matio.Options
		want    string
	}{
		{"1,2", matio.Options{}, `1x2 [1 2] [] []`},
		{"Title\n\"x, m\",y,\n1,2,", matio.Options{}, `1x2 [1 2] ["x, m" "y"] [[] []]`},
		{"net price   tax\n1.5  2", matio.Options{}, `1x2 [1.5 2] ["net price" "tax"] [[] []]`},
		{"\"x\"\n\"1\" 0.5", matio.Options{}, `1x2 [1 0.5] ["" "x"] [[] []]`},
		{"city,n,v\nOslo,x,1\nNA,x,2\n,x,3\nOslo,x,4", matio.Options{Columns: named("v", "city"), Coded: named("city")},
			`4x2 [1 0 2 1 3 NaN 4 0] ["v" "city"] [[] ["Oslo" "NA"]]`},
		{"a;b\nx;y\nz;y", matio.Options{Coded: named("a", "b")}, `2x2 [0 0 1 0] ["a" "b"] [["x" "z"] ["y"]]`},
		{"grade\nA\nB\n3\n4", matio.Options{Coded: named("grade")}, `4x1 [0 1 2 3] ["grade"] [["A" "B" "3" "4"]]`},
		{"5.1,setosa\n7,virginica", matio.Options{Coded: at(1)}, `2x2 [5.1 0 7 1] [] [[] ["setosa" "virginica"]]`},
	} {
		o := readWith[float64](save(t, "a.csv", c.content), c.options)
		if got := fmt.Sprintf("%s %q %q", o.cells, o.labels.Names, o.labels.Levels); got != c.want {
			t.Errorf("%q: got %s, want %s", c.content, got, c.want)
		}
	}
}

func TestACodeMustFitTheType(t *testing.T) {
	var table strings.Builder
	for i := range 129 {
		fmt.Fprintf(&table, "name%d,1\n", i)
	}
	const want = `line 129, column 1: "name128" has the code 128, which does not fit int8`
	if got := readWith[int8](save(t, "a.csv", table.String()), matio.Options{Coded: at(0)}).cells; !strings.Contains(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestBadOptionsAndEmptyFilesAreExplained(t *testing.T) {
	const table = "a,b\n1,2"
	checkTables(t, []tableCase{
		{content: "", want: "it is empty"},
		{content: "\n \n", want: "it is empty"},
		{content: "# soon\n", want: "it is empty but for comments"},
		{content: table, options: matio.Options{SkipLines: 2}, want: "it is empty after the 2 lines"},
		{content: table, options: matio.Options{SkipLines: -1}, want: "must not be negative"},
		{content: table, options: matio.Options{Separator: '§'}, want: "must be an ASCII character"},
		{content: table, options: matio.Options{Header: 7}, want: "unknown value 7"},
		{content: table, options: matio.Options{Array: "w"}, want: `no array named "w"`},
		{content: table, options: matio.Options{Columns: named("c")}, want: `no column named "c"; its columns are "a", "b"`},
	})
	for _, options := range []matio.Options{{Columns: at(0)}, {SkipLines: 1}} {
		if got := readWith[float64]("testdata/first.npy", options).cells; !strings.Contains(got, "it is not a") {
			t.Errorf("%+v for a .npy file: got %s", options, got)
		}
	}
}

func TestASchemaNamesTheColumnsAndGivesTheType(t *testing.T) {
	for _, c := range []struct {
		content, first, second string
		options                matio.Options
		want                   string
	}{
		{"0.1,2", "f32", "f32", matio.Options{}, "1x2 [0.10000000149011612 2] [a b]"},
		{"0.1,2", "f32", "si64", matio.Options{}, "1x2 [0.1 2] [a b]"},
		{"0.5,2", "si8", "si64", matio.Options{}, "does not fit int64"},
		{"x,y\n1,2", "f64", "f64", matio.Options{}, "1x2 [1 2] [x y]"},
		{"Ann,2", "str", "f64", matio.Options{}, `the column "a" holds strings`},
		{"Ann,2", "str", "f64", matio.Options{Without: named("a")}, "1x1 [2] [b]"},
		{"Ann,Lee", "str", "str", matio.Options{Coded: named("a", "b")}, "1x2 [0 0] [a b]"},
		{"1,2", "f64", "f128", matio.Options{}, `unknown valueType "f128" for the column "b"`},
	} {
		const form = `{"numRows": 1, "numCols": 2, "schema": [{"label": "a", "valueType": %q}, {"label": "b", "valueType": %q}]}`
		path := save(t, "a.csv", c.content)
		if err := os.WriteFile(path+".meta", fmt.Appendf(nil, form, c.first, c.second), 0o600); err != nil {
			t.Fatal(err)
		}
		o := readWith[float64](path, c.options)
		if got := fmt.Sprint(o.cells, " ", o.labels.Names); !strings.Contains(got, c.want) {
			t.Errorf("%q as %s and %s: got %s, want %s", c.content, c.first, c.second, got, c.want)
		}
	}
}

// Without its .meta file, most of these would earn a warning.
func TestWrittenTablesReadWithNoWarning(t *testing.T) {
	for _, c := range []struct {
		name, content string
		rows, cols    int
		want          string
	}{
		{"a.csv", "0,1,2\n0.5,1.5,2.5\n", 2, 3, "2x3 [0 1 2 0.5 1.5 2.5]"},
		{"a.csv", "nan,0,1\n0,0.5,1.5\n", 2, 3, "2x3 [NaN 0 1 0 0.5 1.5]"},
		{"a.csv", "2020,2021\n1,2\n", 2, 2, "2x2 [2020 2021 1 2]"},
		{"a.csv", "nan\nnan\nnan\n", 3, 1, "3x1 [NaN NaN NaN]"},
		{"a.csv", "1,nan\n2,nan\n", 2, 2, "2x2 [1 NaN 2 NaN]"},
		{"a.csv", "1,200\n3,400\n", 2, 2, "2x2 [1 200 3 400]"},
		{"a.tsv", "1.234\t5\n3.456\t6\n", 2, 2, "2x2 [1.234 5 3.456 6]"},
		{"a.csv", "\n\n", 2, 0, "2x0 []"},
	} {
		path := save(t, c.name, c.content)
		meta := fmt.Appendf(nil, `{"numCols":%d,"numRows":%d,"valueType":"f64"}`, c.cols, c.rows)
		if err := os.WriteFile(path+".meta", meta, 0o600); err != nil {
			t.Fatal(err)
		}
		if got := readWith[float64](path, matio.Options{}); got.cells != c.want || got.warnings != nil || got.labels.Names != nil {
			t.Errorf("%q: got %+v, want %s alone", c.content, got, c.want)
		}
	}
}

// Whatever the table and the options, the labels match the matrix, or the error is explained.
func FuzzReadWith(f *testing.F) {
	for i, content := range []string{"a,b\n1,2\n,\n#3,4\n5,6", ",0,1\n0,5%,$6", "\"a\"\n\"1\" 2", "# a;b\nx;1,5\ny;", "a  b c\n1 200"} {
		f.Add(content, uint8(37*i), uint8(i))
	}
	f.Fuzz(func(t *testing.T, content string, flags, header uint8) {
		has := func(bit int) bool { return flags>>bit&1 == 1 }
		options := matio.Options{Header: matio.Header(header % 3), SkipLines: int(flags & 1), KeepEmptyRows: has(1), DropRowNumbers: has(2)}
		if has(3) {
			options.Columns = at(1, 0)
		}
		if has(4) {
			options.Without = named("b")
		}
		if has(5) {
			options.Coded = at(0)
		}
		if has(6) {
			options.Separator = ' '
		}
		m, labels, err := matio.ReadWith[float64](save(t, "a.csv", content), options, matrix.On("host"))
		if err != nil {
			if !errors.Is(err, matio.ErrFormat) {
				t.Errorf("an error of no known kind: %v", err)
			}
			return
		}
		defer m.Close()
		_, cols := m.Dims()
		if fits := []int{0, cols}; !slices.Contains(fits, len(labels.Names)) || !slices.Contains(fits, len(labels.Levels)) {
			t.Errorf("%d columns have the labels %q", cols, labels)
		}
	})
}

func ExampleReadWith() {
	folder, _ := os.MkdirTemp("", "matio")
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, "rain.csv")
	_ = os.WriteFile(path, []byte("day,city,rain\n2024-01-05,Lima,12%\n2024-01-06,Oslo,80%\n"), 0o600)

	m, labels, err := matio.ReadWith[float64](path, matio.Options{
		Without: []matio.Column{matio.ColumnNamed("day")},
		Coded:   []matio.Column{matio.ColumnNamed("city")},
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer m.Close()
	cells, _ := m.Values()
	fmt.Println(cells, labels.Names, labels.Levels[0])
	// Output: [0 0.12 1 0.8] [city rain] [Lima Oslo]
}
