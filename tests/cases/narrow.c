/* A 32-bit program that needs no C library: build it with -m32 -nostdlib -static. */
__attribute__((noipa)) void inner(void)
{
    for (int i = 0; i < 100000000; i++)
        __asm__ volatile("");
}

void _start(void) /* NOLINT: the entry point's name is fixed */
{
    inner();
    __asm__ volatile("int $0x80" : : "a"(1), "b"(0));
}
