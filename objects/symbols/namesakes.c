#include "objects/symbols/namesakes.h"

#include <elf.h>
#include <limits.h>

#include "lib/base/intern.h"
#include "objects/symbols/demangle.h"

enum {
    SHOWN_HASH_DIGITS = 8
};

/* The bodies of one function. */
struct family {
    uint32_t name; /* the id of its stem */
    uint32_t unit; /* 0 unless it is static */
    uint32_t tag;  /* the id of what the optimiser added to tell it apart, or 0 */
    const char *source;
    bool has_original, has_entry, needs_variant;
    const char *variant;
};

/* The families of one name. */
struct kin {
    uint32_t count, originals;
    const struct family *original; /* the global one if there is one */
    uint32_t numbered;
};

struct census {
    struct intern_table names, tags, keys, sources;
    VECTOR(struct family) families;
    VECTOR(struct kin) kin;       /* by name */
    VECTOR(uint32_t) source_uses; /* by name and source */
};

bool symbol_is_static(const struct symbol *symbol)
{
    return symbol->binding == STB_LOCAL && symbol->unit &&
           (!is_mangled(symbol->name) || has_internal_linkage(symbol->name));
}

static uint32_t enrol(struct census *census, const struct symbol *symbol)
{
    struct linker_name parts = linker_name_parse(symbol->name);
    uint32_t key[] = {
        intern(&census->names, symbol->name, parts.stem_length, NULL),
        symbol_is_static(symbol) && !parts.tag_is_unique ? symbol->unit : 0,
        parts.tag_length
            ? intern(&census->tags, symbol->name + parts.stem_length, parts.tag_length, NULL) + 1
            : 0,
    };
    bool added;
    uint32_t id = intern(&census->keys, key, sizeof(key), &added);

    if (added)
        vector_push(&census->families, (struct family){key[0], key[1], .tag = key[2]});

    struct family *family = &census->families.items[id];
    family->source = family->source ?: key[1] ? symbol->source : NULL;
    family->has_original |= !symbol->name[parts.stem_length + parts.tag_length];
    family->has_entry |= parts.kind != BODY_COLD;
    /* `static` is not part of a C++ function's shown name, so its namesake has another stem. */
    family->needs_variant |= key[1] && is_mangled(symbol->name);
    return id;
}

static bool is_global(const struct family *family)
{
    return !family->unit && !family->tag;
}

static void count_kin(struct census *census)
{
    vector_resize(&census->kin, intern_count(&census->names));
    vector_each (family, &census->families) {
        struct kin *kin = &census->kin.items[family->name];

        kin->count++;
        kin->originals += family->has_original;
        if (family->has_original && (!kin->original || is_global(family)))
            kin->original = family;
    }
}

/* A copy is local even where its function is not, and so seems to be a function of its own. */
static const struct family *parent_of(const struct census *census, const struct family *family)
{
    const struct kin *kin = &census->kin.items[family->name];

    if (family->has_original || family->tag || family->needs_variant || !kin->original)
        return family;

    bool is_certain = kin->originals == 1 && (!family->unit || !family->has_entry);
    return is_certain || is_global(kin->original) ? kin->original : family;
}

static char *choose_variant(struct census *census, const struct family *family)
{
    if (!family->source)
        return format_string("#%u", ++census->kin.items[family->name].numbered);

    AUTO_FREE char *key = format_string("%u %.*s", family->name, NAME_MAX, family->source);
    uint32_t id = intern_string(&census->sources, key, NULL);

    vector_resize(&census->source_uses, intern_count(&census->sources));
    if (++census->source_uses.items[id] == 1)
        return format_string("%.*s", NAME_MAX, family->source);
    return format_string("%.*s #%u", NAME_MAX, family->source, census->source_uses.items[id]);
}

static void choose_variants(struct census *census, variant_list *variants)
{
    vector_each (family, &census->families)
        census->kin.items[family->name].count -= parent_of(census, family) != family;
    vector_each (family, &census->families) {
        if (parent_of(census, family) == family && !is_global(family) &&
            (family->needs_variant || census->kin.items[family->name].count > 1)) {
            vector_push(variants, choose_variant(census, family));
            family->variant = variants->items[variants->count - 1];
        }
    }
}

void namesakes_tell_apart(symbol_list *code, variant_list *variants)
{
    struct census census = {0};
    AUTO_FREE uint32_t *families = allocate(code->count, sizeof(*families));

    for (size_t i = 0; i < code->count; i++) {
        if (code->items[i].kind != SYMBOL_PLT && !code->items[i].verbatim)
            families[i] = enrol(&census, &code->items[i]) + 1;
    }
    count_kin(&census);
    choose_variants(&census, variants);
    for (size_t i = 0; i < code->count; i++) {
        if (families[i] && census.families.items)
            code->items[i].variant =
                parent_of(&census, &census.families.items[families[i] - 1])->variant;
    }

    struct intern_table *tables[] = {&census.names, &census.tags, &census.keys, &census.sources};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        intern_deinit(tables[i]);
    vector_deinit(&census.families);
    vector_deinit(&census.kin);
    vector_deinit(&census.source_uses);
}

char *symbol_variant(const struct symbol *symbol)
{
    const char *hash = symbol->kind == SYMBOL_PLT ? NULL : rust_hash_of(symbol->name);

    return hash ? format_string("#%.*s", SHOWN_HASH_DIGITS, hash)
                : copy_string(symbol->variant ?: "");
}
