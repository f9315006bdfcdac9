// Package corpus collects the kernels that the tests write, so that later tests can
// show every kind of kernel to the compilers of hardware that is not there.
package corpus

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/daphne-lite/daphne-lite/internal/kir"
)

// Keep adds a kernel that was written for a dialect to the corpus in a folder.
// Several processes may do so at once.
func Keep(folder, dialect string, k *kir.Kernel) error {
	text, err := json.Marshal(k)
	if err != nil {
		return err
	}
	path := filepath.Join(folder, fmt.Sprintf("%s-%x.%s.json", k.Name, sha256.Sum256(text), dialect))
	return os.WriteFile(path, text, 0o600)
}

// Read returns the kernels that a corpus has for some dialects, the longest first.
func Read(folder string, dialects ...string) ([]*kir.Kernel, error) {
	var paths []string
	for _, dialect := range dialects {
		found, _ := filepath.Glob(filepath.Join(folder, "*."+dialect+".json"))
		if len(found) == 0 {
			return nil, fmt.Errorf("%s has no kernels for %s", folder, dialect)
		}
		paths = append(paths, found...)
	}
	kernels := make([]*kir.Kernel, len(paths))
	for i, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		if err := json.Unmarshal(text, &kernels[i]); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	slices.SortStableFunc(kernels, func(a, b *kir.Kernel) int { return cmp.Compare(len(b.Instrs), len(a.Instrs)) })
	return kernels, nil
}

// OneOfEachKind returns the first kernel of each kind, and the first that has each form of
// instruction. Kinds differ in their name, in the types that they load, or in their use of
// shuffles or tensor cores.
func OneOfEachKind(kernels []*kir.Kernel) (chosen []*kir.Kernel) {
	kinds, forms := map[kind]bool{}, map[form]bool{}
	for _, k := range kernels {
		known := len(kinds) + len(forms)
		kinds[kindOf(k)] = true
		for _, in := range k.Instrs {
			forms[form{in.Op, in.Type, k.Instrs[in.A].Type}] = true
		}
		if len(kinds)+len(forms) > known {
			chosen = append(chosen, k)
		}
	}
	return chosen
}

// A form is an instruction with the types of its result and its first operand.
type form struct {
	op              kir.Op
	result, operand kir.Type
}

// A kind is what makes kernels differ for a compiler.
type kind struct {
	name             string
	loaded           [kir.F64 + 1]bool // the types that come from memory
	shuffles, tensor bool
}

func kindOf(k *kir.Kernel) kind {
	key := kind{name: k.Name, shuffles: k.Has(kir.OpShuffle), tensor: k.Has(kir.OpMma)}
	for _, in := range k.Instrs {
		if in.Op == kir.OpLoad {
			key.loaded[in.Type] = true
		}
	}
	return key
}
