// Each function allocates 64 MiB with a form of new. Only leak holds any at the end.
#include <cassert>
#include <cstdint>
#include <cstdlib>
#include <new>

#define APART extern "C" __attribute__((noinline, noipa))

struct alignas(256) Aligned {
    char bytes[256];
};

struct Small {
    char bytes[64];
};

static const int TOTAL = 64 << 20;
static void *volatile sink;
static volatile size_t too_much = SIZE_MAX / 4;
static int handled;

template <typename Type> static inline __attribute__((always_inline)) void churn()
{
    for (size_t i = 0; i < TOTAL / sizeof(Type); i++) {
        Type *object = new Type;

        sink = object;
        assert(reinterpret_cast<uintptr_t>(sink) % alignof(Type) == 0);
        delete object;
    }
}

APART void plain()
{
    churn<Small>();
}

APART void aligned()
{
    churn<Aligned>();
}

APART void arrays()
{
    for (int i = 0; i < TOTAL / 512; i++)
        delete[] static_cast<char *>(sink = new (std::nothrow) char[512]);
}

APART void leak()
{
    for (int i = 0; i < TOTAL / 1024; i++)
        sink = new char[1024];
}

APART void fail()
{
    std::set_new_handler([] {
        if (++handled == 2)
            std::set_new_handler(nullptr);
    });
    try {
        sink = new char[too_much];
        assert(false);
    } catch (const std::bad_alloc &) {
        assert(handled == 2);
    }
}

int main()
{
    plain();
    aligned();
    arrays();
    leak();
    fail();
}
