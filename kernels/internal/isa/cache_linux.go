package isa

import (
	"io/fs"
	"math/bits"
	"os"
	"strconv"
	"strings"
)

func secondCacheBytes() int { return sysfsCacheBytes(os.DirFS("/sys/devices/system/cpu")) }

// sysfsCacheBytes asks only the first core and the last, since the fast ones are at one end or the other.
func sysfsCacheBytes(cpus fs.FS) (most int) {
	read := func(path string) string {
		text, _ := fs.ReadFile(cpus, path)
		return strings.TrimSpace(string(text))
	}
	online := read("online") // such as 0-3,8-11
	for _, core := range []string{"0", online[strings.LastIndexAny(online, ",-")+1:]} {
		caches, _ := fs.Glob(cpus, "cpu"+core+"/cache/index*")
		for _, cache := range caches {
			if read(cache+"/level") != "2" {
				continue
			}
			kibibytes, _ := strconv.Atoi(strings.TrimSuffix(read(cache+"/size"), "K"))
			sharers := 0
			for word := range strings.SplitSeq(read(cache+"/shared_cpu_map"), ",") {
				set, _ := strconv.ParseUint(word, 16, 64)
				sharers += bits.OnesCount64(set)
			}
			most = max(most, kibibytes<<10/max(sharers, 1))
		}
	}
	return most
}
