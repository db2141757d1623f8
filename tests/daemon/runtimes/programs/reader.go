// Waits for its standard input in C.
package main

// #include <unistd.h>
// static long c_wait(void) { char byte; write(1, "ready\n", 6); return read(0, &byte, 1) + byte; }
import "C"

//go:noinline
func await() {
	C.c_wait()
}

func main() {
	await()
}
