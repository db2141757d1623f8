/* One Java method's names and lines, from the VM's metadata. */
#pragma once

#include "daemon/core/frame.h"
#include "daemon/runtimes/jvm/layout.h"

/* The object of all Java code, as the VM does not say which jar a class came from. */
#define JAVA_OBJECT "[java]"

/* A line starts at this index into the method's bytecode. */
struct jvm_line {
    uint32_t index, number;
};

/* As the code of a frame, its address is a line's number. */
struct jvm_method {
    struct code code;
    struct trace_function function; /* owns its strings */
    uint64_t address, const_method;
    struct range bytecode; /* empty for a native method */
    VECTOR(struct jvm_line) lines;

    /* The catalogue's. Naming does not read them. */
    uint64_t since; /* before this time, another method may have had its address */
    uint64_t epoch, used_at;
};

/* NULL unless there is a method at `address`. */
struct jvm_method *jvm_method_read(const struct jvm_reader *reader, uint64_t address);

/* 0 if the class has no line numbers. An index below 0 is the method's entry. */
uint32_t jvm_method_line(const struct jvm_method *method, int64_t index);

static inline struct named_frame jvm_method_at(const struct jvm_method *method, uint32_t line)
{
    return (struct named_frame){method->function, method->function.file, line};
}
