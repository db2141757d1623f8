#include "daemon/instruments/tables/probe_site.h"

#include "arch/arch.h"
#include "daemon/process/process.h"

static bool file_offset(const struct object *object, uint64_t address, uint64_t *offset)
{
    vector_each (segment, &object->summary.code) {
        if (address - segment->address < segment->size) {
            *offset = address - segment->address + segment->offset;
            return true;
        }
    }
    return false;
}

enum site_search probe_site_find(struct probe_site *site, struct object *object,
                                 const struct table_request *request, struct error *error)
{
    struct probe_query query = {table_request_has_path(request) ? NULL : request->place,
                                request->function, .step_count = request->step_count};
    AUTO_BYTES arguments = {0};
    AUTO_BYTES reply = {0};

    memcpy(query.types, request->types, sizeof(query.types));
    probe_query_write(&query, &arguments);
    object_ask(object, REQUEST_PROBE, &arguments, &reply);

    struct probe_answer answer = probe_answer_read(bytes_cursor(&reply), &query);
    if (answer.result == SITE_ABSENT)
        return SITE_ABSENT;
    if (answer.result == SITE_REFUSED || !file_offset(object, answer.address, &site->offset)) {
        error_set(error, "--table %s: cannot probe %s in %s: %s", request->text, request->function,
                  object->file.path,
                  answer.result == SITE_REFUSED ? answer.reason
                                                : "its address is outside the file's code");
        return SITE_REFUSED;
    }
    site->signature = answer.signature;
    site->name = copy_string(answer.name);
    site->module = copy_string(answer.module);
    site->address = answer.address;
    site->object = object;
    code_retain(&object->code);
    return SITE_FOUND;
}

void probe_site_deinit(struct probe_site *site)
{
    code_release(&site->object->code);
    free(site->name);
    free(site->module);
}

static bool is_patched_at(const struct probe_site *site, pid_t pid, uint64_t bias)
{
    /* A patch that follows the landing instruction is out of a probe's way. */
    uint8_t original[LANDING_SIZE], current[LANDING_SIZE];

    if (!object_read_code(site->object, site->address, original, sizeof(original)) ||
        memory_read(memory_of(pid), bias + site->address, current, sizeof(current)) !=
            sizeof(current))
        return false;

    /* Probes get along with each other. */
    if (memcmp(current, breakpoint_instruction, sizeof(breakpoint_instruction)) == 0)
        memcpy(current, original, sizeof(breakpoint_instruction));
    return memcmp(current, original, sizeof(current)) != 0;
}

bool probe_site_is_patched(const struct probe_site *site, pid_t pid,
                           const struct address_space *space)
{
    vector_each (mapping, &space->mappings) {
        if (mapping->object == site->object &&
            address_space_find(space, mapping->bias + site->address) == mapping &&
            is_patched_at(site, pid, mapping->bias))
            return true;
    }
    return false;
}
