//go:build spirvcross

package vulkan

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/dynlib"
)

// The build tag spirvcross is for tests. It makes any driver stand in for Apple's, which
// gets each kernel from SPIRV-Cross: the kernel goes through that to GLSL, and back to SPIR-V.

const crossing = true

// crossed has the result of each round trip, by the hash of what went in. Tests open
// many devices, and load the same kernels on each.
var crossed sync.Map

// cross returns p after the round trip.
func cross(p alloc.Program) (alloc.Program, error) {
	hash := sha256.Sum256(p.Code)
	code, known := crossed.Load(hash)
	if !known {
		var err error
		if code, err = roundTrip(p.Code); err != nil {
			return p, fmt.Errorf("compile %s: %w", p.Entry, err)
		}
		crossed.Store(hash, code)
	}
	p.Code, p.Entry = code.([]byte), "main"
	return p, nil
}

func roundTrip(code []byte) ([]byte, error) {
	command := exec.Command("spirv-cross", "--vulkan-semantics", "-")
	command.Stdin = bytes.NewReader(code)
	text, err := command.CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("spirv-cross: %w: %s", err, text)
	}
	s, err := loadShaderc()
	if err != nil {
		return nil, err
	}
	return s.toSPIRV([]byte(amend(string(text))))
}

// amend shifts the numbers of the threads against their lanes, as Vulkan allows. It also puts back
// two demands that GLSL loses, and that Metal meets without fast math: the mode
// SignedZeroInfNanPreserve, and that no fma is reordered.
func amend(glsl string) string {
	const demands = `
spirv_execution_mode(capabilities = [4466], 4461, 32);
spirv_execution_mode(4461, 64);
float orderlyFma(float a, float b, float c) { precise float x = a * b + c; return x; }
double orderlyFma(double a, double b, double c) { precise double x = a * b + c; return x; }
`
	return strings.NewReplacer(
		"gl_LocalInvocationID.x", "((gl_LocalInvocationID.x + 1u) % gl_WorkGroupSize.x)",
		"#version 450\n", "#version 450\n#extension GL_EXT_spirv_intrinsics : require\n",
		"fma(", "orderlyFma(",
		"void main()", demands+"void main()",
	).Replace(glsl)
}

// A shaderc is that library, which compiles GLSL. A command would spend a tenth of a second on starting.
type shaderc struct {
	compiler, options                        uintptr
	compile, length, bytes, message, release dynlib.Func
}

// loadShaderc loads the file that DAPHNE_TEST_SHADERC names, or else the system's. Debian 12's cannot be loaded.
var loadShaderc = sync.OnceValues(func() (*shaderc, error) {
	library, err := dynlib.Open(cmp.Or(os.Getenv("DAPHNE_TEST_SHADERC"), "libshaderc.so.1"))
	if err != nil {
		return nil, err
	}
	s := new(shaderc)
	var newCompiler, newOptions, setTarget dynlib.Func
	err = library.Resolve(map[string]*dynlib.Func{
		"shaderc_compiler_initialize": &newCompiler, "shaderc_compile_options_initialize": &newOptions,
		"shaderc_compile_options_set_target_env": &setTarget, "shaderc_compile_into_spv": &s.compile,
		"shaderc_result_get_length": &s.length, "shaderc_result_get_bytes": &s.bytes,
		"shaderc_result_get_error_message": &s.message, "shaderc_result_release": &s.release,
	})
	if err != nil {
		return nil, err
	}
	const vulkan, version12 = 0, 1<<22 | 2<<12
	s.compiler, s.options = newCompiler.Call(), newOptions.Call()
	setTarget.Call(s.options, vulkan, version12)
	return s, nil
})

func (s *shaderc) toSPIRV(glsl []byte) ([]byte, error) {
	const computeShader = 2
	main := []byte("main\x00") // the name of both the source and its entry point
	result := s.compile.Call(s.compiler, uintptr(unsafe.Pointer(&glsl[0])), uintptr(len(glsl)), computeShader,
		uintptr(unsafe.Pointer(&main[0])), uintptr(unsafe.Pointer(&main[0])), s.options)
	defer s.release.Call(result)
	pointerFrom := func(f dynlib.Func) *byte {
		address := f.Call(result)
		return *(**byte)(unsafe.Pointer(&address))
	}
	length := s.length.Call(result)
	if length == 0 {
		return nil, errors.New("shaderc: " + dynlib.StringAt(pointerFrom(s.message)))
	}
	return bytes.Clone(unsafe.Slice(pointerFrom(s.bytes), length)), nil
}
