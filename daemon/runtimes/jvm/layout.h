/*
 * HotSpot describes its own structs in tables, for its debugger. They give each field's offset and
 * each variable's address, but not what those mean, so only the releases that were tested are read.
 */
#pragma once

#include "daemon/core/target_memory.h"
#include "daemon/runtimes/jvm/library.h"

enum {
    JVM_MAX_STRUCT_SIZE = 512, /* every offset and size of a layout is less */
    JVM_RELEASE_SIZE = 64,
};

struct jvm_layout {
    unsigned version;               /* such as 21 */
    char release[JVM_RELEASE_SIZE]; /* such as "21.0.4+7-LTS" */

    /* Addresses. */
    struct {
        uint64_t version, release, code_heaps, interpreter, call_stub_return;
        uint64_t counters, counters_top, collected_heap;
    } variable;

    /* Offsets of fields, and the `size` of a whole struct. */
    struct {
        uint64_t length, data;
    } array;
    struct {
        uint64_t memory, segment_map, segment_shift, low_boundary, high_boundary;
    } heap;
    struct {
        uint64_t size, is_used;
    } block;
    struct {
        uint64_t size, name, length, frame_words, code;
    } blob;
    struct {
        uint64_t size, method, compile_id, stubs, deopt_handler, deopt_mh_handler, original_pc;
        uint64_t places, scopes;
        uint64_t metadata, places_end;                                               /* before 25 */
        uint64_t mutable_data, mutable_size, relocations, immutable, immutable_size; /* from 25 */
    } nmethod;
    struct {
        uint64_t size, pc, scope;
    } place;
    struct {
        uint64_t buffer, end, codelet_size, codelet_description;
    } interpreter;
    struct {
        uint64_t const_method;
    } method;
    struct {
        uint64_t size, pool, words, flags, code_size, name, signature;
    } const_method;
    struct {
        uint64_t size, holder, length, source_file;
    } pool;
    struct {
        uint64_t length, text;
    } symbol;
    uint64_t class_name, total_collections;
};

/* A running VM, as its readers need it. */
struct jvm_reader {
    struct target_memory memory;
    struct jvm_layout layout;
};

enum jvm_layout_result {
    JVM_LAYOUT_READ,
    JVM_LAYOUT_UNSTARTED, /* or the process has ended */
    JVM_LAYOUT_INCOMPLETE,
    JVM_LAYOUT_OTHER_RELEASE,
};

/* Fills in `reader->layout`, and its `release` even where the rest is not understood. */
enum jvm_layout_result jvm_layout_read(struct jvm_reader *reader, const struct jvm_library *library,
                                       uint64_t bias);

/* A copy of one of the VM's structs, with zeros where it was not read. */
struct jvm_struct {
    uint8_t bytes[JVM_MAX_STRUCT_SIZE];
};

bool jvm_struct_read(const struct jvm_reader *reader, uint64_t address, uint64_t size,
                     struct jvm_struct *copy);
uint64_t jvm_field(const struct jvm_struct *copy, uint64_t offset, size_t width);

/* An unsigned integer of the VM's; 0 if it cannot be read. */
uint64_t jvm_integer(const struct jvm_reader *reader, uint64_t address, size_t width);

/* As much of a C string as fits; "" if it cannot be read. */
void jvm_string(const struct jvm_reader *reader, uint64_t address, char *text, size_t size);

/* The next number of a stream of HotSpot's debug information. */
uint32_t jvm_compressed(struct cursor *stream, unsigned version);
