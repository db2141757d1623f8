// Spins under 3,000 frames in a goroutine, while another keeps the collector busy.
package main

import "time"

var sink []byte

//go:noinline
func spin() {
	for end := time.Now().Add(700 * time.Millisecond); time.Now().Before(end); {
		for turn := 0; turn < 2000; turn++ {
		}
	}
}

//go:noinline
func descend(depth int) int {
	if depth == 0 {
		spin()
		return 0
	}
	return descend(depth-1) + depth
}

func litter() {
	for {
		sink = make([]byte, 40000)
	}
}

func main() {
	go litter()
	descend(3000)
}
