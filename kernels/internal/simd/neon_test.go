package simd

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/daphne-lite/daphne-lite/internal/testenv"
)

// These tests read the assembly of arm64 with LLVM's tools, and so run on any processor.

// llvmRelease is the one whose models of the cores the estimates are from.
const llvmRelease = "22"

// llvm returns what one of LLVM's tools prints for an input.
func llvm(t *testing.T, tool, input string, flags ...string) string {
	t.Helper()
	command := exec.Command(tool+"-"+llvmRelease, flags...)
	command.Stdin = strings.NewReader(input)
	return outputOf(t, command)
}

func outputOf(t *testing.T, command *exec.Cmd) string {
	t.Helper()
	output, err := command.CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		testenv.Missing(t, "tools", err)
	}
	if err != nil {
		t.Fatalf("%v: %v\n%.2000s", command, err, output)
	}
	return string(output)
}

// neonText returns the assembly of this package and of package sorting.
func neonText(t *testing.T) string {
	if testing.Short() {
		t.Skip("the assembly is the same in every build")
	}
	paths, _ := filepath.Glob("../*/*_arm64.s")
	if len(paths) == 0 {
		testenv.Missing(t, "tools", "the sources are not here, as in a bundle of tests")
	}
	var all []byte
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, text...)
	}
	return string(all)
}

func TestNEONWordsAreWhatTheirCommentsSay(t *testing.T) {
	text := neonText(t)
	words := regexp.MustCompile(`WORD \$0x(\w+) // (.*)`).FindAllStringSubmatch(text, -1)
	if len(words) == 0 || len(words) != strings.Count(text, "WORD") {
		t.Fatalf("%d of %d words have a comment", len(words), strings.Count(text, "WORD"))
	}
	var comments strings.Builder
	for _, word := range words {
		comments.WriteString(word[2] + "\n")
	}
	// With no feature named, LLVM also refuses all that the first arm64 lacks.
	listing := llvm(t, "llvm-mc", comments.String(), "-triple=aarch64", "-show-encoding")
	encodings := regexp.MustCompile(`encoding: \[0x(..),0x(..),0x(..),0x(..)\]`).FindAllStringSubmatch(listing, -1)
	if len(encodings) != len(words) {
		t.Fatalf("got %d encodings of %d words", len(encodings), len(words))
	}
	for i, bytes := range encodings {
		if want := bytes[4] + bytes[3] + bytes[2] + bytes[1]; words[i][1] != want {
			t.Fatalf("%s is written as %s, want %s", words[i][2], words[i][1], want)
		}
	}
}

func TestNEONLeavesTheReservedRegistersAlone(t *testing.T) {
	if r := regexp.MustCompile(`\b[Rx](1[678]|2[789]|3[01])\b`).FindString(neonText(t)); r != "" {
		t.Errorf("the assembly uses %s", r)
	}
}

// firstLoop returns the machine code of a function from a label to the jump back to it, in Arm's spelling.
func firstLoop(t *testing.T, text, function, label string) string {
	_, text, _ = strings.Cut(text, "TEXT ·"+function+"(")
	loop := regexp.MustCompile(`(?s)\n` + label + `:.*? ` + label + `\n`).FindString(text)
	source := filepath.Join(t.TempDir(), "loop.s")
	const noSplit = "4"
	if err := os.WriteFile(source, []byte("TEXT ·loop(SB), "+noSplit+", $0"+loop+"\tRET\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	assemble := exec.Command("go", "tool", "asm", "-S", "-p", "loop", "-o", source+".o", source)
	assemble.Env = append(os.Environ(), "GOARCH=arm64")
	var code []byte
	for _, line := range regexp.MustCompile(`(?m)^\t0x\w{4}((?: \w\w){4,16})  `).FindAllStringSubmatch(outputOf(t, assemble), -1) {
		bytes, _ := hex.DecodeString(strings.ReplaceAll(line[1], " ", ""))
		code = append(code, bytes...)
	}
	const ret = 0xd65f03c0
	var listed strings.Builder
	for ; binary.LittleEndian.Uint32(code) != ret; code = code[4:] {
		fmt.Fprintf(&listed, "% #x\n", code[:4])
	}
	return llvm(t, "llvm-mc", listed.String(), "-triple=aarch64", "-disassemble")
}

// cyclesOf returns llvm-mca's estimate for one turn of a loop.
func cyclesOf(t *testing.T, core, loop string) float64 {
	const turns = 200
	report := llvm(t, "llvm-mca", loop, "-mtriple=aarch64", "-mcpu="+core, fmt.Sprint("-iterations=", turns), "-all-views=false", "-summary-view")
	total := regexp.MustCompile(`Total Cycles: +(\d+)`).FindStringSubmatch(report)
	if total == nil {
		t.Fatalf("no cycles in %s", report)
	}
	cycles, _ := strconv.ParseFloat(total[1], 64)
	return cycles / turns
}

// With -v this prints the estimates. They take all data to be in the first level of cache.
// A core's peak is the speed of the loop's multiplications with nothing between them.
func TestNEONTileIsEstimatedNearThePeak(t *testing.T) {
	cores := []struct {
		name  string
		floor float64
	}{
		{"neoverse-n1", 0.70}, // whose model starts only three operations in a cycle, and counts two for a load
		{"neoverse-n2", 0.85}, {"neoverse-v1", 0.85}, {"neoverse-v2", 0.85},
		{"apple-m1", 0.85}, // for which LLVM takes its model of Cyclone, the core of the A7
	}
	text := neonText(t)
	for _, function := range []string{"neonFloat32PackedTile", "neonFloat64PackedTile"} {
		loop := firstLoop(t, text, function, "steps1")
		products := regexp.MustCompile(`fmla.*\n`).FindAllString(loop, -1)
		for _, core := range cores {
			least, cycles := cyclesOf(t, core.name, strings.Join(products, "")), cyclesOf(t, core.name, loop)
			n := float64(len(products))
			t.Logf("%s on %s: %.2f of %.2f multiplications in a cycle, %.0f%%", function, core.name, n/cycles, n/least, 100*least/cycles)
			if least/cycles < core.floor {
				t.Errorf("%s is below %v of the peak of %s", function, core.floor, core.name)
			}
		}
	}
}
