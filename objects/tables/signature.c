#include "objects/tables/signature.h"

#include <string.h>

const char *value_kind_name(enum value_kind kind)
{
    static const char *const names[VALUE_KINDS] = {
        [VALUE_NONE] = "nothing",
        [VALUE_INTEGER] = "integer",
        [VALUE_ENUM] = "enum",
        [VALUE_FLOAT] = "float",
        [VALUE_C_STRING] = "C string",
        [VALUE_STRING] = "string",
        [VALUE_SLICE] = "slice",
        [VALUE_BYTES] = "bytes",
        [VALUE_STRUCT] = "struct",
        [VALUE_POINTED_STRUCT] = "struct by pointer",
        [VALUE_ASKED_ADDRESS] = "address",
        [VALUE_ADDRESS] = "address",
        [VALUE_STRUCT_WITH_ADDRESS] = "struct with addresses",
        [VALUE_UNKNOWN] = "unknown",
    };

    return names[kind];
}

static bool operand_is_valid(struct operand operand)
{
    return operand.offset + sizeof(__u64) <=
           (operand.area == AREA_STACK ? MAX_STACK_OFFSET : sizeof(struct table_frame));
}

static bool recipe_is_valid(const struct recipe *recipe, unsigned most_steps)
{
    unsigned steps = 0;

    if (recipe->piece_count > MAX_PIECES || recipe->step_count > most_steps)
        return false;
    for (const struct piece *piece = recipe->pieces; piece < recipe->pieces + recipe->piece_count;
         piece++) {
        if (piece->kind >= PIECE_KINDS || piece->ends_step > 1 || steps == recipe->step_count ||
            !operand_is_valid(piece->value))
            return false;
        steps += piece->ends_step;
    }
    return steps == recipe->step_count;
}

bool signature_is_valid(const struct signature *signature)
{
    for (int i = 0; i < MAX_TABLE_STEPS; i++) {
        const struct parameter *parameter = &signature->parameters[i];

        if (parameter->kind >= VALUE_KINDS || !memchr(parameter->name, 0, sizeof(parameter->name)))
            return false;
    }
    return signature->result_kind < VALUE_KINDS && signature->key.step_count &&
           recipe_is_valid(&signature->key, MAX_TABLE_STEPS) &&
           recipe_is_valid(&signature->result, 1);
}

bool recipe_follows_pointers(const struct recipe *recipe)
{
    for (unsigned i = 0; i < recipe->piece_count; i++) {
        if (recipe->pieces[i].kind != PIECE_BITS || recipe->pieces[i].value.is_behind)
            return true;
    }
    return false;
}

bool signature_follows_pointers(const struct signature *signature)
{
    return recipe_follows_pointers(&signature->key) || recipe_follows_pointers(&signature->result);
}
