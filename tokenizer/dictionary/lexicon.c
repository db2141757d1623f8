#include "tokenizer/dictionary/lexicon.h"

bool lexicon_is_sound(const struct lexicon *lexicon, const struct grammar *grammar)
{
    size_t count = lexicon->parameters.count;

    for (size_t i = 0; i < count; i++) {
        if (!word_parameters_fit(&lexicon->parameters.items[i], grammar))
            return false;
    }
    return count && lexicon->parameters.items[count - 1].is_last &&
           lexicon->word_ids.ids.count == count && lexicon->trie.nodes.count;
}
