// Goes from Go through C and back twice. Spins in the inner C frame, then in the Go that it calls.
// With an argument, it never ends.
package main

/*
void visit(int depth);

static __attribute__((noinline)) void c_spin(void) { for (volatile long i = 0; i < 100000000; i++); }
static __attribute__((noinline)) void c_relay(int depth) { if (depth == 1) c_spin(); visit(depth); __asm__(""); }
*/
import "C"
import "os"

var total int

//go:noinline
func spin() {
	for i := 0; i < 300000000; i++ {
		total += i
	}
}

// Grows the goroutine's stack, which moves it while C's frames refer to it.
//
//go:noinline
func grow(depth int) int {
	if depth == 0 {
		return 0
	}
	return grow(depth-1) + 1
}

//export visit
func visit(depth C.int) {
	grow(2000)
	if depth == 1 {
		spin()
	} else {
		C.c_relay(depth + 1)
	}
}

func main() {
	C.c_relay(0)
	for len(os.Args) > 1 {
		C.c_relay(0)
	}
}
