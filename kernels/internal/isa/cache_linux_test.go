package isa

import (
	"testing"
	"testing/fstest"
)

func TestTheCacheIsThatOfAFastCore(t *testing.T) {
	cpus := fstest.MapFS{}
	if got := sysfsCacheBytes(cpus); got != 0 {
		t.Errorf("got %d bytes from no files", got)
	}
	cpus["online"] = &fstest.MapFile{Data: []byte("0-3,30-33\n")}
	for folder, files := range map[string][3]string{
		"cpu0/cache/index0":  {"1", "64K", "00,00000001"},
		"cpu0/cache/index2":  {"2", "4096K", "00,0000000f"},
		"cpu33/cache/index2": {"2", "12288K", "03,c0000000"},
		"cpu33/cache/index3": {"3", "32768K", "03,c000000f"},
	} {
		for i, name := range []string{"level", "size", "shared_cpu_map"} {
			cpus[folder+"/"+name] = &fstest.MapFile{Data: []byte(files[i] + "\n")}
		}
	}
	if got, want := sysfsCacheBytes(cpus), 3<<20; got != want {
		t.Errorf("got %d bytes, want %d", got, want)
	}
}
