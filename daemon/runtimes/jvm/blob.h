/* A blob is one piece of HotSpot's generated code: the interpreter, a compiled method, or stubs. */
#pragma once

#include "arch/hotspot.h"
#include "daemon/runtimes/jvm/method.h"
#include "lib/base/bytes.h"
#include "lib/base/id_map.h"

enum jvm_blob_kind {
    JVM_STUB,
    JVM_ADAPTER,
    JVM_CONTINUATION_STUB,
    JVM_INTERPRETER,
    JVM_COMPILED,
};

/* An address at which the compiler noted what the thread is doing. */
struct jvm_place {
    uint64_t pc;
    uint64_t scope; /* an offset into `scopes` */
};

struct jvm_routine {
    uint64_t start, end;
    struct code *name;
};

struct jvm_blob {
    struct range range;
    enum jvm_blob_kind kind;
    uint64_t signature[3]; /* tells it from a later blob at its address */
    int32_t frame_size;    /* 0 if it has no one size */

    /* A copy of the interpreter or a compiled method. */
    byte_vector bytes;
    struct machine_code code;

    /* Of the interpreter. */
    VECTOR(struct hotspot_entry) entries;

    /* Of stubs. */
    struct code *name;
    VECTOR(struct jvm_routine) routines;

    /* Of a compiled method. */
    uint64_t method, stubs, deopt_handlers[2];
    int32_t original_pc; /* where a frame that is to be deoptimised keeps it, from its start */
    VECTOR(struct jvm_place) places;
    byte_vector scopes, metadata;
    struct id_map sites; /* struct jvm_site, by scope */
    struct id_map spots; /* struct jvm_spot, by pc */

    /* The code cache's. */
    uint64_t since; /* before this time, other code may have had its address */
    uint64_t checked_at;
};

/*
 * `block` is the address of the header that the heap puts before each blob. `stub_list` is as in
 * the library, or 0. NULL unless there is a blob.
 */
struct jvm_blob *jvm_blob_read(const struct jvm_reader *reader, uint64_t block, uint64_t stub_list);

/* False if the blob has been freed. True too if the process has ended. */
bool jvm_blob_is_current(const struct jvm_reader *reader, const struct jvm_blob *blob);

/* The bytes that it holds, roughly. */
size_t jvm_blob_weight(const struct jvm_blob *blob);

/* What a frame in these stubs is called. */
struct code *jvm_blob_stub_name(const struct jvm_blob *blob, uint64_t pc);

/* The entry of the interpreter that holds `pc`, or NULL. */
const struct hotspot_entry *jvm_blob_entry_at(const struct jvm_blob *blob, uint64_t pc);

void jvm_blob_destroy(struct jvm_blob *blob);
