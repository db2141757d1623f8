// Nearly all the time is in the standard library: most for label, the rest for order.
package main

import (
	"fmt"
	"sort"
)

//go:noinline
func label(count int) (labels []string) {
	for n := 0; n < count; n++ {
		labels = append(labels, fmt.Sprintf("%08x %v %.3f", n, n%2 == 0, float64(n)))
	}
	return labels
}

//go:noinline
func order(labels []string) string {
	sort.Strings(labels)
	return labels[0]
}

func main() {
	for round := 0; round < 20; round++ {
		fmt.Println(order(label(100000)))
	}
}
