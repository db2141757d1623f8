// Threads allocate in every way, and abort on a wrong result. It answers each line of its input.
#include <atomic>
#include <cassert>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
#include <sys/mman.h>
#include <thread>

static std::atomic<bool> is_over;
static std::atomic<char *> shared;
static volatile size_t too_much = SIZE_MAX / 4;
static void *volatile sink;

static void fail_in_every_way()
{
    errno = 0;
    void *volatile nothing = malloc(too_much);
    assert(!nothing && errno == ENOMEM);
    try {
        sink = new char[too_much];
        abort();
    } catch (const std::bad_alloc &) {
    }
}

static void allocate(unsigned seed)
{
    while (!is_over) {
        size_t size = 1 + rand_r(&seed) % (rand_r(&seed) % 50 ? 500 : 400000);
        char *block = static_cast<char *>(calloc(size, 1));
        void *aligned;

        assert(!block[size - 1]);
        block[0] = 7;
        block = static_cast<char *>(realloc(block, 2 * size));
        assert(block[0] == 7 && !realloc(block, too_much));
        free(shared.exchange(block));
        assert(posix_memalign(&aligned, 128, size) == 0 && !(reinterpret_cast<size_t>(aligned) % 128));
        free(aligned);
        sink = aligned = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        assert(munmap(aligned, size) == 0);
        fail_in_every_way();
        std::this_thread::yield();
    }
}

int main()
{
    std::thread first(allocate, 1), second(allocate, 2);

    do
        puts("ready");
    while (fflush(stdout) == 0 && getchar() != EOF);
    is_over = true;
    first.join();
    second.join();
}
