// Each function gets 1,000 calls with 10 keys, and has 5 results.
#include <string>
#include <string_view>

#define NOINLINE __attribute__((noinline))

struct Word {
    std::string surface;
    short cost;
};

enum class Mode : char { first };

volatile long sink;

NOINLINE int by_reference(const std::string &text) { return std::stoi(text) % 5; }
NOINLINE int by_copy(std::string text) { return std::stoi(text) % 5; }
NOINLINE int viewed(std::string_view text) { return (text.back() - '0') % 5; }
NOINLINE int of_word(const Word &word) { return (word.surface.back() + word.cost) % 5; }
NOINLINE std::string to_text(Mode mode) { return std::string(20 + (int)mode % 5, 'x'); }

int main()
{
    for (volatile int call = 0; call < 1000; call++) {
        int key = call % 10;
        std::string &text = *new std::string(std::string(3 * key, ' ') + std::to_string(key));
        std::string longer = text + std::to_string(call);

        sink += by_reference(text) + by_copy(text) + of_word({text, 1}) + to_text(Mode(key)).size();
        sink += viewed(std::string_view(longer).substr(0, text.size()));
    }
}
