package vk

import (
	_ "embed"
	"fmt"
	"go/types"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/daphne-lite/daphne-lite/internal/cheader"
	"github.com/daphne-lite/daphne-lite/internal/testenv"
)

//go:embed types.go
var typesSource string

func TestTypesMatchTheHeader(t *testing.T) {
	const header = "/usr/include/vulkan/vulkan_core.h"
	text, err := os.ReadFile(header)
	if err != nil {
		testenv.Missing(t, "tools", err)
	}
	inC := map[string]string{}
	for _, name := range regexp.MustCompile(`\b(VK_|Vk)\w+`).FindAllString(string(text), -1) {
		inC[strings.ToLower(strings.ReplaceAll(name[2:], "_", ""))] = name
	}
	var claims []string
	sizes, scope := types.SizesFor("gc", "amd64"), cheader.Declarations(t, typesSource)
	for _, name := range scope.Names() {
		c, ok := inC[strings.ToLower(name)]
		if !ok {
			if name != "head" {
				t.Errorf("the header has nothing like %s", name)
			}
			continue
		}
		if k, ok := scope.Lookup(name).(*types.Const); ok {
			claims = append(claims, fmt.Sprintf("%s == %v", c, k.Val()))
			continue
		}
		s := scope.Lookup(name).Type().Underlying().(*types.Struct)
		claims = append(claims, fmt.Sprintf("sizeof(%s) == %d", c, sizes.Sizeof(s)))
		fields := slices.Collect(s.Fields())
		for i, offset := range sizes.Offsetsof(fields) {
			if f := fields[i]; f.Name() != "_" && !f.Embedded() {
				claims = append(claims, fmt.Sprintf("offsetof(%s, %s) == %d && sizeof(((%[1]s *)0)->%[2]s) == %[4]d",
					c, f.Name(), offset, sizes.Sizeof(f.Type())))
			}
		}
	}
	cheader.Assert(t, header, claims)
}
