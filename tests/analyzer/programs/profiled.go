// Writes cpu.pb.gz and heap.pb.gz with Go's own profiler.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
)

var sum int
var kept [][]byte

func add(rounds int) {
	for i := 0; i < rounds; i++ {
		sum += i
	}
}

//go:noinline
func large() { add(300_000_000) }

//go:noinline
func small() { add(100_000_000) }

//go:noinline
func hoard() {
	for i := 0; i < 64; i++ {
		kept = append(kept, make([]byte, 1<<20))
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {
	cpu, err := os.Create("cpu.pb.gz")
	check(err)
	check(pprof.StartCPUProfile(cpu))
	large()
	small()
	pprof.StopCPUProfile()

	hoard()
	runtime.GC()
	heap, err := os.Create("heap.pb.gz")
	check(err)
	check(pprof.WriteHeapProfile(heap))
}
