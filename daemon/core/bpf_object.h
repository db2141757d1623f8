/* BPF programs that are embedded in the daemon. */
#pragma once

#include <bpf/libbpf.h>

#include "lib/base/error.h"
#include "lib/base/vector.h"

#define BPF_DEBUG_VARIABLE "KIRI_DEBUG_BPF"

/* Zero it first, and close it whatever has failed. */
struct bpf_programs {
    struct bpf_object *object;
    void *variables; /* its one struct of them, once it is loaded */
    size_t variables_size;
    VECTOR(struct bpf_link *) links;
};

bool bpf_programs_open(struct bpf_programs *self, const char *start, const char *end,
                       struct error *error);
bool bpf_programs_load(struct bpf_programs *self, struct error *error);
void bpf_programs_close(struct bpf_programs *self);

/* Keeps the link until they are closed. False if it is NULL. */
bool bpf_programs_keep(struct bpf_programs *self, struct bpf_link *link);

/* The uprobe is at `offset` in the file. */
bool bpf_programs_probe(struct bpf_programs *self, const char *name, int fd, size_t offset);

static inline struct bpf_map *bpf_map_named(const struct bpf_programs *self, const char *name)
{
    return bpf_object__find_map_by_name(self->object, name);
}

static inline struct bpf_program *bpf_program_named(const struct bpf_programs *self,
                                                    const char *name)
{
    return bpf_object__find_program_by_name(self->object, name);
}

/* Fails with the message for a step of setting up BPF that has left its cause in errno. */
bool bpf_step_failed(const char *step, struct error *error);
