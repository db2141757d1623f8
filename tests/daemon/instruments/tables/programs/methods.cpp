// Each function gets 1,000 calls with 10 keys.
#include <memory>

#define NOINLINE __attribute__((noinline))

volatile long sink;

struct Grid {
    NOINLINE explicit Grid(int size) { sink += size + (long)this; }
    NOINLINE void cell(int row) const { sink += row + (long)this; }
};

NOINLINE void overloaded(int key) { sink += key; }
NOINLINE void overloaded(const long &key) { sink += key + 1; }
NOINLINE std::unique_ptr<long> boxed(long key) { return std::make_unique<long>(key); }

int main()
{
    for (volatile int call = 0; call < 1000; call++) {
        long key = call % 10;
        Grid grid(key);

        grid.cell(key);
        overloaded(int(key));
        overloaded(key);
        sink += *boxed(key);
    }
}
