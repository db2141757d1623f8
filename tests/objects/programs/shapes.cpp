// Overloads, templates, lambdas and functions that are both inlined and called.
#include <cstdlib>
#include <string>
#include <vector>

volatile long sink;

namespace geometry {

struct Shape {
    virtual ~Shape();
};

__attribute__((noinline)) Shape::~Shape() { sink = sink + 1; }

__attribute__((noinline)) void scale(long rounds)
{
    for (long i = 0; i < rounds; i++)
        sink = sink * 3 + i;
}

__attribute__((noinline)) void scale(const std::vector<std::string> &words)
{
    scale(std::atol(words.back().c_str()));
    sink = sink + 1;
}

template <typename Number> __attribute__((noinline)) Number twice(Number number)
{
    return number + number + sink;
}

namespace {
inline __attribute__((always_inline)) void only_inlined() { sink = sink * 5; }
inline __attribute__((always_inline)) void both_ways(int step) { sink = sink * 7 + step; }
}

void (*volatile pointer)(int) = both_ways;

}

int main(int count, char **words)
{
    auto bump = [count]() __attribute__((always_inline)) { sink = sink * 11 + count; };

    geometry::scale(std::vector<std::string>(words, words + count));
    geometry::only_inlined();
    geometry::both_ways(count);
    bump();
    delete new geometry::Shape;
    return geometry::twice(count) + geometry::twice(sink * 0.5) == 0.25;
}
