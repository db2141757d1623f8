/* Gets 100 calls with 10 keys while it is being loaded. */
volatile long library_sink;

__attribute__((noinline)) void weigh(int key)
{
    library_sink += key;
}

__attribute__((constructor)) static void start(void)
{
    for (int call = 0; call < 100; call++)
        weigh(call % 10);
}
