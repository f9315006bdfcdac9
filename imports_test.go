package daphnelite_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/daphne-lite/daphne-lite/"

func runGo(t *testing.T, args ...string) string {
	out, err := exec.Command("go", args...).Output()
	if err != nil {
		t.Fatalf("go %v: %v", args, err)
	}
	return string(out)
}

// dependOnEveryFile keeps go test from answering out of its cache after a change to
// the code. It watches the files that a test looks at, but not those of a subprocess.
func dependOnEveryFile(t *testing.T) {
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if entry != nil && entry.IsDir() && path != "." && entry.Name()[0] == '.' {
			return fs.SkipDir
		}
		if err == nil && strings.HasSuffix(path, ".go") {
			_, err = os.Stat(path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// packages returns the packages below the module's root. For each it gives those
// that it or its tests import from the module. All paths are relative to the root.
func packages(t *testing.T) map[string][]string {
	const format = `{{.ImportPath}} {{join .Imports " "}} {{join .TestImports " "}} {{join .XTestImports " "}}`
	dependOnEveryFile(t)
	imports := map[string][]string{}
	for line := range strings.Lines(runGo(t, "list", "-f", format, "./...")) {
		if !strings.HasPrefix(line, module) {
			continue
		}
		var ours []string
		for path := range strings.FieldsSeq(line) {
			if relative, ok := strings.CutPrefix(path, module); ok {
				ours = append(ours, relative)
			}
		}
		imports[ours[0]] = ours[1:]
	}
	return imports
}

// No package or test imports from a top-level folder above its own.
func TestImportsPointDown(t *testing.T) {
	fromTheTop := []string{"examples", "cmd", "matrix", "kernels", "alloc", "internal"}
	depth := func(path string) int {
		folder, _, _ := strings.Cut(path, "/")
		return slices.Index(fromTheTop, folder)
	}
	for path, imports := range packages(t) {
		if depth(path) < 0 {
			t.Errorf("%s is in none of the folders %v", path, fromTheTop)
		}
		for _, imported := range imports {
			if depth(imported) < depth(path) {
				t.Errorf("%s imports %s, which is above it", path, imported)
			}
		}
	}
}

// An example can be copied into another module.
func TestExamplesUseOnlyExportedPackages(t *testing.T) {
	dependOnEveryFile(t)
	const format = `{{if eq .Name "main"}}{{join .Imports " "}}{{end}}`
	for path := range strings.FieldsSeq(runGo(t, "list", "-f", format, "./examples/...")) {
		if strings.Contains(path, "/internal/") {
			t.Errorf("an example imports %s", path)
		}
	}
}

// The Parquet library alone adds megabytes to a program, and milliseconds to its start.
func TestPackageMatrixLinksNoFileFormatAndNoMPI(t *testing.T) {
	dependOnEveryFile(t)
	linked := runGo(t, "list", "-deps", "./matrix")
	const files, mpi = "./matrix/matio", "./matrix/mpi"
	for library, user := range map[string]string{
		"parquet-go": files, "internal/matfile": files, "compress/": files, "archive/zip": files, "internal/mpi": mpi,
	} {
		if strings.Contains(linked, library) || !strings.Contains(runGo(t, "list", "-deps", user), library) {
			t.Errorf("%s must be linked by %s, and not by package matrix", library, user)
		}
	}
}
