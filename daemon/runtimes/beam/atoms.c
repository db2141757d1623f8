#include "daemon/runtimes/beam/atoms.h"

enum {
    PAGE_SHIFT_OF_TABLE = 10,
    MAX_NAME_SIZE = 1020,
    MAX_TEXT_OFFSET = 32,
    MAX_CACHED = 1 << 14,
    MAX_SEARCHED = 1 << 15, /* what is sought is loaded early */
};

struct atom {
    uint64_t next, hash;
    int32_t index, padding;
    int16_t size, characters;
    int32_t order;
    uint64_t text; /* or, from OTP 28 on, a binary */
};

static void forget_names(struct beam_atoms *atoms)
{
    vector_each (name, &atoms->names)
        free(*name);
    vector_deinit(&atoms->names);
    intern_deinit(&atoms->ids);
    atoms->ids = (struct intern_table){0};
}

void beam_atoms_deinit(struct beam_atoms *atoms)
{
    forget_names(atoms);
}

static bool read_atom(struct target_memory memory, uint64_t pages, uint64_t index,
                      struct atom *atom)
{
    uint64_t page = memory_word(memory, pages + (index >> PAGE_SHIFT_OF_TABLE) * sizeof(page));
    uint64_t address =
        page ? memory_word(memory, page + index % (1 << PAGE_SHIFT_OF_TABLE) * sizeof(page)) : 0;

    return address && memory_read_exactly(memory, address, atom, sizeof(*atom)) &&
           (uint64_t)atom->index == index && atom->size >= 0 && atom->size <= MAX_NAME_SIZE;
}

static char *read_name(const struct beam_atoms *atoms, struct target_memory memory, uint64_t index)
{
    struct atom atom;

    if (!atoms->pages || !read_atom(memory, atoms->pages, index, &atom))
        return NULL;

    char *name = allocate(atom.size + 1, 1);
    if (memory_read_exactly(memory, atom.text + atoms->text_offset, name, atom.size))
        return name;
    free(name);
    return NULL;
}

bool beam_atoms_adopt(struct beam_atoms *atoms, struct target_memory memory, uint64_t pages)
{
    static const char first[] = "false";
    char bytes[MAX_TEXT_OFFSET + sizeof(first)];
    struct atom atom;

    if (!read_atom(memory, pages, 0, &atom) || (size_t)atom.size != strlen(first) ||
        !memory_read_exactly(memory, atom.text, bytes, sizeof(bytes)))
        return false;

    const char *text = memmem(bytes, sizeof(bytes), first, strlen(first));
    if (!text || !read_atom(memory, pages, 1, &atom))
        return false;
    atoms->pages = pages;
    atoms->text_offset = text - bytes;
    return true;
}

const char *beam_atoms_name(struct beam_atoms *atoms, struct target_memory memory, uint64_t term)
{
    uint32_t id;

    if (!beam_is_atom(term))
        return NULL;
    if (intern_find(&atoms->ids, &term, sizeof(term), &id))
        return atoms->names.items[id];

    char *name = read_name(atoms, memory, term >> BEAM_ATOM_SHIFT);
    if (!name)
        return NULL;
    if (atoms->names.count == MAX_CACHED)
        forget_names(atoms);
    intern(&atoms->ids, &term, sizeof(term), NULL);
    vector_push(&atoms->names, name);
    return name;
}

char *beam_atoms_function(struct beam_atoms *atoms, struct target_memory memory,
                          struct beam_call function)
{
    const char *name = beam_atoms_name(atoms, memory, function.module);
    AUTO_FREE char *module = name ? copy_string(name) : NULL;

    name = module ? beam_atoms_name(atoms, memory, function.function) : NULL;
    return name ? format_string("%s:%s/%u", module, name, (uint8_t)function.arity) : NULL;
}

uint64_t beam_atoms_search(struct beam_atoms *atoms, struct target_memory memory, const char *name)
{
    struct atom atom;

    for (; atoms->pages && atoms->searched < MAX_SEARCHED &&
           read_atom(memory, atoms->pages, atoms->searched, &atom);
         atoms->searched++) {
        AUTO_FREE char *text =
            (size_t)atom.size == strlen(name) ? read_name(atoms, memory, atoms->searched) : NULL;

        if (text && strcmp(text, name) == 0)
            return atoms->searched << BEAM_ATOM_SHIFT | BEAM_ATOM_TAG;
    }
    return 0;
}
