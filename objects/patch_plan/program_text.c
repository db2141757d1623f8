#include "objects/patch_plan/program_text.h"

#include <inttypes.h>

#include "lib/base/intern.h"
#include "lib/base/range.h"

/* A cold part takes the number of the function that its name begins with. */
static void number_bodies(struct program_text *text, const body_list *bodies)
{
    struct intern_table stems = {0};

    vector_each (body, bodies) {
        const char *name = body->symbol ? body->symbol->name : "";
        const char *cold = body_kind(body) == BODY_COLD ? strstr(name, ".cold") : NULL;
        AUTO_FREE char *stem =
            *name ? format_string("%.*s", (int)(cold ? (size_t)(cold - name) : strlen(name)), name)
                  : format_string(" %" PRIx64, body->procedure ?: body->start);

        vector_push(&text->bodies,
                    (struct range){body->start, body->end, intern_string(&stems, stem, NULL)});
    }
    intern_deinit(&stems);
}

bool program_text_load(struct program_text *text, const struct elf_file *file,
                       const body_list *bodies)
{
    for (size_t i = 0; i < file->section_count; i++) {
        const GElf_Shdr *header = &file->sections[i].header;
        struct loaded_section section = {header->sh_addr,
                                         .is_code = header->sh_flags & SHF_EXECINSTR};

        if (!(header->sh_flags & SHF_ALLOC) || header->sh_type == SHT_NOBITS || !header->sh_size)
            continue;
        if (!(section.bytes = elf_section_read(file, &file->sections[i], &section.size)))
            return false;
        vector_push(&text->sections, section);
    }
    vector_sort(&text->sections, compare_by_start);
    number_bodies(text, bodies);
    return true;
}

void program_text_deinit(struct program_text *text)
{
    vector_each (section, &text->sections)
        free(section->bytes);
    vector_deinit(&text->sections);
    vector_deinit(&text->bodies);
    vector_deinit(&text->data);
}
