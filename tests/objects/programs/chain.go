// Spends its time in main;outer;middle;inner;spin, where middle and spin are inlined.
package main

import (
	"os"
	"strconv"
)

var sink uint64

func spin(rounds uint64) {
	for i := uint64(0); i < rounds; i++ {
		sink = sink*3 + i
	}
}

//go:noinline
func inner(rounds uint64) {
	spin(rounds)
	cold()
}

// In C this name would be a part of main.
//
//go:noinline
func cold() {
	sink++
}

func middle(rounds uint64) {
	inner(rounds)
}

//go:noinline
func outer(rounds uint64) {
	middle(rounds)
}

func main() {
	rounds, _ := strconv.ParseUint(os.Args[1], 10, 64)
	outer(rounds)
}
