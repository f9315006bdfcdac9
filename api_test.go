package daphnelite_test

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite api.txt")

// releasedRecord is api.txt as it was at the latest release. It and its hash change
// only when another release is made; see docs/compatibility.md.
const (
	releasedRecord = "testdata/released-api.txt"
	releasedSHA256 = "885e990fcce59932b729339b329fc01cd0ca020ee016ba0a8e62cd3cea745e82"
)

func TestTheAPI(t *testing.T) {
	api := describeModule(t)

	t.Run("KeepsAllThatIsReleased", func(t *testing.T) {
		released := readLines(t, releasedRecord)
		if sum := fmt.Sprintf("%x", sha256.Sum256(joinLines(released))); sum != releasedSHA256 {
			t.Fatalf("%s is not the release's record: its hash is %s", releasedRecord, sum)
		}
		for _, line := range absent(released, api) {
			t.Errorf("programs that use this would break: %s", line)
		}
	})

	// This makes each new name show in a review. After adding one, run it with -update.
	t.Run("IsAsRecorded", func(t *testing.T) {
		if *update {
			if err := os.WriteFile("api.txt", joinLines(api), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		recorded := readLines(t, "api.txt")
		for _, line := range absent(recorded, api) {
			t.Errorf("gone: %s", line)
		}
		for _, line := range absent(api, recorded) {
			t.Errorf("not recorded: %s", line)
		}
	})
}

func readLines(t *testing.T, path string) []string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.FieldsFunc(string(text), func(c rune) bool { return c == '\n' || c == '\r' })
}

func joinLines(lines []string) []byte { return []byte(strings.Join(lines, "\n") + "\n") }

// absent returns the lines that are not among the others.
func absent(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}

// describeModule returns, sorted, a line for each name that another module can use.
func describeModule(t *testing.T) (lines []string) {
	loader := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(strings.TrimSpace(runGo(t, "list", "-export", "-f", "{{.Export}}", path)))
	})
	for path := range packages(t) {
		if slices.Contains(strings.Split(path, "/"), "internal") || strings.HasPrefix(path, "cmd/") || strings.HasPrefix(path, "examples/") {
			continue
		}
		pkg, err := loader.Import(module + path)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range pkg.Scope().Names() {
			for _, line := range describe(pkg.Scope().Lookup(name)) {
				lines = append(lines, path+": "+line)
			}
		}
	}
	slices.Sort(lines)
	return lines
}

// describe returns the lines of one declaration, if it is exported.
func describe(object types.Object) []string {
	if !object.Exported() {
		return nil
	}
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf("%s = %v", types.ObjectString(object, (*types.Package).Name), object.Val())}
	case *types.TypeName:
		return describeType(object)
	default:
		return []string{types.ObjectString(object, (*types.Package).Name)}
	}
}

// describeType returns a line for a type, and one for each exported field and method.
func describeType(object *types.TypeName) (lines []string) {
	qualifier := (*types.Package).Name
	if fields, ok := object.Type().Underlying().(*types.Struct); ok {
		lines = append(lines, fmt.Sprintf("type %s struct", types.TypeString(object.Type(), qualifier)))
		for i := range fields.NumFields() {
			if f := fields.Field(i); f.Exported() {
				line := fmt.Sprintf("field %s.%s %s %s", object.Name(), f.Name(), types.TypeString(f.Type(), qualifier), fields.Tag(i))
				lines = append(lines, strings.TrimSpace(line))
			}
		}
	} else {
		lines = append(lines, types.ObjectString(object, qualifier))
	}
	if named, ok := object.Type().(*types.Named); ok {
		for method := range named.Methods() {
			lines = append(lines, describe(method)...)
		}
	}
	return lines
}
