#include "objects/haskell/names.h"

#include <ctype.h>
#include <utf8proc.h>

#include "lib/base/vector.h"

enum {
    MAX_TUPLE_SIZE = 64,
    MAX_SYMBOL_SIZE = 4096,
};

#define AGDA_PREFIX "MAlonzo.Code."
#define MAIN_PACKAGE "main"
#define DIGITS "0123456789"

typedef VECTOR(char) text_buffer;

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool cut_suffix(char *text, const char *suffix)
{
    size_t length = strlen(text), cut = strlen(suffix);

    if (length <= cut || strcmp(text + length - cut, suffix) != 0)
        return false;
    text[length - cut] = '\0';
    return true;
}

/* Appends the character whose number comes first in `*text`, if `closer` follows that. */
static bool take_character(const char **text, int base, char closer, text_buffer *out)
{
    uint8_t bytes[4];
    char *end;
    unsigned long number = strtoul(*text, &end, base);

    if (!isdigit((unsigned char)**text) || *end != closer || !number || number > INT32_MAX ||
        !utf8proc_codepoint_valid(number))
        return false;

    size_t size = utf8proc_encode_char(number, bytes);
    vector_append(out, bytes, size);
    *text = end + 1;
    return true;
}

/* "3T" is (,,) and "3H" is (#,,#). */
static bool take_tuple(const char **text, text_buffer *out)
{
    char *end;
    unsigned long size = strtoul(*text, &end, 10);
    bool is_unboxed = *end == 'H';

    if (!isdigit((unsigned char)**text) || size > MAX_TUPLE_SIZE || (*end != 'T' && !is_unboxed))
        return false;
    vector_append(out, "(#", 1 + is_unboxed);
    for (unsigned long i = 1; i < size; i++)
        vector_push(out, ',');
    vector_append(out, &"#)"[!is_unboxed], 1 + is_unboxed);
    *text = end + 1;
    return true;
}

static bool take_letter(const char **text, const char *letters, const char *meanings,
                        text_buffer *out)
{
    const char *letter = **text ? strchr(letters, **text) : NULL;

    if (!letter)
        return false;
    vector_push(out, meanings[letter - letters]);
    ++*text;
    return true;
}

static char *finish(text_buffer *out)
{
    vector_push(out, '\0');
    return out->items;
}

static char *z_decode(const char *text)
{
    text_buffer out = {0};

    while (*text) {
        char first = *text++;

        if (first == 'z' &&
            (take_letter(&text, "abcdeghilmnpqrstuvz", "&|^$=>#.<-!+'\\/*_%z", &out) ||
             take_character(&text, 16, 'U', &out)))
            continue;
        if (first == 'Z' &&
            (take_letter(&text, "LRMNCZ", "()[]:Z", &out) || take_tuple(&text, &out)))
            continue;
        vector_push(&out, first);
    }
    return finish(&out);
}

/* Agda writes an odd character as its number between two marks, and doubles the mark itself. */
static void agda_decode(const char *text, char mark, text_buffer *out)
{
    while (*text) {
        char first = *text++;

        if (first == mark && take_character(&text, 10, mark, out))
            continue;
        text += first == mark && *text == mark;
        vector_push(out, first);
    }
}

/* Each part that does not start with a capital, or starts with Q, was given a Q. */
static char *agda_module(char *encoded)
{
    text_buffer out = {0};

    for (char *part; (part = strsep(&encoded, "."));) {
        agda_decode(part + (*part == 'Q'), 'Z', &out);
        if (encoded)
            vector_push(&out, '.');
    }
    return finish(&out);
}

/* "d_slow'45'reverse_12", where GHC may have added a tail of its own. */
static char *agda_name(char *encoded)
{
    char *number = NULL, *start = strchr(encoded, '_');
    text_buffer out = {0};

    if (!starts_with(encoded, "d_") && !starts_with(encoded, "du_") && !starts_with(encoded, "C_"))
        return copy_string(encoded);
    for (char *next = start + 1; (next = strchr(next, '_')); next++) {
        if (next > start + 1 && strspn(next + 1, DIGITS))
            number = next;
    }
    if (number)
        *number = '\0';
    agda_decode(start + 1, '\'', &out);
    return finish(&out);
}

/* A worker is "$wname" and a specialised copy "$sname". */
static char *skip_copy_marks(char *name)
{
    while (name[0] == '$' && (name[1] == 'w' || name[1] == 's') && name[2])
        name += 2;
    return name;
}

/*
 * What GHC lifts out of a function is "function_$sgo". A class's method is "$fShowTree_$cshow", or
 * "$cshow" where the instance is not exported.
 */
static char *plain_name(char *generated)
{
    char *name = skip_copy_marks(generated), *part = strstr(name, "_$");

    if (part && part > name)
        *part++ = '\0';
    else
        part = NULL;
    if (starts_with(name, "$f") && name[2]) {
        char *method = part ? skip_copy_marks(part) : "";

        return starts_with(method, "$c") ? format_string("%s.%s", name + 2, method + 2)
                                         : copy_string(name + 2);
    }
    return copy_string(starts_with(name, "$c") && name[2] ? name + 2 : name);
}

static void replace(char **text, char *replacement)
{
    free(*text);
    *text = replacement;
}

bool source_name_of(const char *symbol, struct source_name *name)
{
    if (strnlen(symbol, MAX_SYMBOL_SIZE) == MAX_SYMBOL_SIZE)
        return false;

    AUTO_FREE char *copy = copy_string(symbol);
    if (!cut_suffix(copy, "_con_info") && !cut_suffix(copy, "_info") && !cut_suffix(copy, "_slow"))
        return false;

    /* An underscore within a part is encoded. Only a module starts with a capital for certain. */
    char *rest = copy, *module = strsep(&rest, "_"), *function = strsep(&rest, "_");
    bool has_package = rest && *function && isupper((unsigned char)*function);

    if (has_package) {
        module = function;
        function = strsep(&rest, "_");
    }
    if (!function || !*function || !isupper((unsigned char)*module) || starts_with(symbol, "stg_"))
        return false;

    *name = (struct source_name){.package = z_decode(has_package ? copy : MAIN_PACKAGE),
                                 .module = z_decode(module)};
    name->is_agda = starts_with(name->module, AGDA_PREFIX);
    if (name->is_agda)
        replace(&name->module, agda_module(name->module + strlen(AGDA_PREFIX)));
    else if (has_package && starts_with(name->module, "Data."))
        cut_suffix(name->module, ".Internal"); /* people import Data.Map, which re-exports it */
    else if (strcmp(name->module, ":Main") == 0)
        replace(&name->module, copy_string("Main"));

    AUTO_FREE char *generated = z_decode(function);
    source_name_rename(name, generated);
    return true;
}

/* "f_$sf" is a copy of f, and "f_$sgo" a copy of something within it. */
static bool is_piece(const char *generated)
{
    const char *name = skip_copy_marks((char *)generated), *part = strstr(name, "_$");
    const char *inner = part ? skip_copy_marks((char *)part + 1) : NULL;

    if (!part || part == name || starts_with(inner, "$c"))
        return false;
    return strncmp(inner, name, part - name) != 0 ||
           inner[part - name + strspn(inner + (part - name), DIGITS)];
}

void source_name_rename(struct source_name *name, const char *generated)
{
    AUTO_FREE char *copy = format_string("%.*s", MAX_SYMBOL_SIZE, generated);
    const char *stem = skip_copy_marks(copy);

    name->is_piece = is_piece(copy);
    name->depth = starts_with(copy, "$w") +
                  (name->is_agda ? 2 * starts_with(stem, "d_") + 4 * starts_with(stem, "du_") : 0);
    name->is_copy = strstr(copy, "$s");
    replace(&name->name, plain_name(copy));
    if (name->is_agda)
        replace(&name->name, agda_name(name->name));
}

void source_name_deinit(struct source_name *name)
{
    free(name->package);
    free(name->module);
    free(name->name);
    *name = (struct source_name){0};
}
