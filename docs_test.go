package daphnelite_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

// manual returns the text of each page, by its path.
func manual(t *testing.T) map[string]string {
	paths, _ := filepath.Glob("docs/*.md")
	pages := map[string]string{}
	for _, path := range append(paths, "README.md") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[path] = string(text)
	}
	return pages
}

// An example is fenced as go, daphne or sh, and its output follows at once, fenced as
// text. Go programs are built in a module of their own, as a user's would be.
func TestTheExamplesInTheManualRun(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("some need a shell")
	}
	root, _ := os.Getwd()
	folder := t.TempDir()
	run := func(name string, args ...string) string {
		command := exec.Command(name, args...)
		command.Dir = folder
		command.Env = append(os.Environ(), "PATH="+folder+":"+os.Getenv("PATH"), "GOFLAGS=-mod=mod "+os.Getenv("GOFLAGS"), "GOWORK=off")
		out, err := command.CombinedOutput()
		_, exited := errors.AsType[*exec.ExitError](err)
		if err != nil && (!exited || name == "go") { // An example of the command may show a failure.
			t.Fatalf("%s %v: %v\n%s", name, args, err, out)
		}
		return string(out)
	}
	write := func(name, content string) {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	sums, _ := os.ReadFile("go.sum")
	path := strings.TrimSuffix(module, "/")
	write("go.sum", string(sums))
	write("go.mod", fmt.Sprintf("module example\n\ngo 1.26.0\n\nrequire %s v0.0.0\n\nreplace %[1]s => %q\n", path, root))
	run("go", "build", module+"cmd/daphne-lite")

	examples := regexp.MustCompile("(?s)```(go|daphne|sh)\n([^`]*)```\n\n```text\n([^`]*)```")
	count := 0
	for page, text := range manual(t) {
		for _, match := range examples.FindAllStringSubmatch(text, -1) {
			language, code, want := match[1], match[2], match[3]
			command := map[string][]string{
				"go":     {"go", "run", "-gcflags=-N -l", "example.go"}, // optimising the generic methods takes seconds
				"daphne": {filepath.Join(folder, "daphne-lite"), "example.daph"}, "sh": {"sh", "-c", code},
			}[language]
			write("example.go", code)
			write("example.daph", code)
			if got := run(command[0], command[1:]...); got != want {
				t.Errorf("%s: this example\n%s\nprints\n%s", page, code, got)
			}
			count++
		}
	}
	if count < 6 {
		t.Errorf("only %d examples were found", count)
	}
}

func TestTheLinksInTheManualLeadSomewhere(t *testing.T) {
	for page, text := range manual(t) {
		prose := regexp.MustCompile("`[^`]*`").ReplaceAllString(text, "") // A generic call looks like a link.
		for _, link := range regexp.MustCompile(`\]\(([\w./-]+)(#[\w-]+)?\)`).FindAllStringSubmatch(prose, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}
