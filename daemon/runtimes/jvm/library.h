/* What is known of one libjvm.so, for all the processes that map it. */
#pragma once

#include "daemon/runtimes/file_tables.h"

/* The exported variables that lead to HotSpot's description of its own structs. */
enum jvm_export {
    JVM_FIELDS,
    JVM_FIELD_STRIDE,
    JVM_FIELD_TYPE,
    JVM_FIELD_NAME,
    JVM_FIELD_OFFSET,
    JVM_FIELD_ADDRESS,
    JVM_TYPES,
    JVM_TYPE_STRIDE,
    JVM_TYPE_NAME,
    JVM_TYPE_SIZE,
    JVM_EXPORT_COUNT,
};

/* What a thread is doing while a function is on its stack. */
enum jvm_role {
    JVM_ROLE_NONE,
    JVM_ROLE_COLLECTOR,
    JVM_ROLE_COMPILER,
    JVM_ROLE_IDLE,
};

/* Addresses are in the file's terms. A stripped file has only the exports. */
struct jvm_library {
    struct object_data data;
    uint64_t exports[JVM_EXPORT_COUNT];
    uint64_t stub_list; /* the variable that leads to the names of the VM's routines; or 0 */
    range_list roles;
};

bool jvm_library_recognise(struct object *object);
struct object_data *jvm_library_open(struct object *object);

enum jvm_role jvm_library_role_at(const struct jvm_library *library, uint64_t address);
