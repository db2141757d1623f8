#include "objects/tables/patch_plan.h"

#include "arch/counter_layout.h"
#include "objects/tables/names.h"

enum {
    MAX_FUNCTIONS = 1 << 20
};

static void write_words(const word_list *words, byte_vector *bytes)
{
    bytes_add_varint(bytes, words->count);
    vector_each (word, words)
        bytes_add_string(bytes, *word);
}

/* Bounded by the bytes that are left, as every row takes at least one. */
static size_t read_count(struct cursor *bytes)
{
    uint64_t count = cursor_varint(bytes);

    if (count > MAX_FUNCTIONS || count > bytes->left)
        bytes->failed = true;
    return bytes->failed ? 0 : count;
}

static void read_words(word_list *words, struct cursor *bytes)
{
    for (size_t left = read_count(bytes); left; left--)
        vector_push(words, cursor_string(bytes));
}

static const char *read_optional_string(struct cursor *bytes)
{
    const char *text = cursor_string(bytes);

    return *text ? text : NULL;
}

void plan_request_write(const struct plan_request *request, byte_vector *bytes)
{
    bytes_add_varint(bytes, request->role);
    bytes_add_varint(bytes, request->watches_loader);
    bytes_add_varint(bytes, request->counts);
    bytes_add_varint(bytes, request->samples_allocations);
    write_words(&request->globs, bytes);
    write_words(&request->tables, bytes);
}

void plan_request_read(struct plan_request *request, struct cursor bytes)
{
    *request = (struct plan_request){.role = cursor_varint(&bytes)};
    request->watches_loader = cursor_varint(&bytes);
    request->counts = cursor_varint(&bytes);
    request->samples_allocations = cursor_varint(&bytes);
    read_words(&request->globs, &bytes);
    read_words(&request->tables, &bytes);
}

/* Of the libraries, only the loader and the C library have gates. */
bool plan_request_concerns(const struct plan_request *request, const char *path)
{
    const char *name = basename(path);

    return request->role != ROLE_LIBRARY || request->globs.count || request->tables.count ||
           strncmp(name, "ld-", 3) == 0 || strncmp(name, "libc.", 5) == 0 ||
           strncmp(name, "libc-", 5) == 0 ||
           (request->samples_allocations && (strstr(name, "malloc") || strstr(name, "libHSrts")));
}

static void write_function(const struct planned_function *function, byte_vector *bytes)
{
    bytes_add_varint(bytes, function->start);
    bytes_add_varint(bytes, function->end);
    bytes_add_varint(bytes, function->named_at);
    bytes_add_string(bytes, function->refusal);
    bytes_add(bytes, (uint8_t[]){function->counted, function->inlined, function->gate}, 3);
    bytes_add_varint(bytes, function->is_tabled);
    bytes_add_varint(bytes, function->hook);
    bytes_add_varint(bytes, function->callee);
    if (!function->refusal)
        bytes_add(bytes, &function->site, sizeof(function->site));
}

static bool read_function(struct planned_function *function, struct cursor *bytes)
{
    function->start = cursor_varint(bytes);
    function->end = cursor_varint(bytes);
    function->named_at = cursor_varint(bytes);
    function->refusal = read_optional_string(bytes);
    function->counted = cursor_integer(bytes, 1);
    function->inlined = cursor_integer(bytes, 1);
    function->gate = cursor_integer(bytes, 1);
    function->is_tabled = cursor_varint(bytes);
    function->hook = cursor_varint(bytes) % HOOK_KIND_COUNT;
    function->callee = cursor_varint(bytes);
    if (!function->refusal)
        cursor_copy(bytes, &function->site, sizeof(function->site));
    return function->gate <= LAST_GATE && (function->refusal || site_is_valid(&function->site));
}

static void write_tables(const struct patch_plan *plan, byte_vector *bytes)
{
    bytes_add_varint(bytes, plan->tables.count);
    vector_each (table, &plan->tables) {
        bytes_add_varint(bytes, table->index);
        bytes_add_string(bytes, table->refusal);
        bytes_add_string(bytes, table->name);
        bytes_add_varint(bytes, table->start);
        bytes_add(bytes, &table->signature, sizeof(table->signature));
    }
    bytes_add_varint(bytes, plan->exits.count);
    bytes_add(bytes, plan->exits.items, plan->exits.count * sizeof(*plan->exits.items));
}

static bool is_tabled_at(const struct patch_plan *plan, uint64_t start)
{
    const struct planned_function *function = patch_plan_find(plan, start);

    return function && function->start == start && function->is_tabled && !function->refusal;
}

static bool read_tables(struct patch_plan *plan, struct cursor *bytes)
{
    size_t count = read_count(bytes);
    bool is_valid = count <= MAX_TABLES;

    vector_resize(&plan->tables, is_valid ? count : 0);
    vector_each (table, &plan->tables) {
        table->index = cursor_varint(bytes);
        table->refusal = read_optional_string(bytes);
        table->name = cursor_string(bytes);
        table->start = cursor_varint(bytes);
        cursor_copy(bytes, &table->signature, sizeof(table->signature));
        is_valid &= table->index < MAX_TABLES &&
                    (table->refusal ||
                     (signature_is_valid(&table->signature) && is_tabled_at(plan, table->start)));
    }
    for (count = read_count(bytes); count && is_valid && !bytes->failed; count--) {
        struct planned_exit exit;

        cursor_copy(bytes, &exit, sizeof(exit));
        vector_push(&plan->exits, exit);
        is_valid = !bytes->failed && site_is_valid(&exit.site) && is_tabled_at(plan, exit.start);
    }
    return is_valid;
}

void patch_plan_write(const struct patch_plan *plan, byte_vector *bytes)
{
    bytes_add(bytes, (uint8_t[]){plan->is_program, plan->is_loader, plan->may_lock_all}, 3);
    bytes_add_string(bytes, plan->unsafe_runtime);
    bytes_add_varint(bytes, plan->loader_state);
    bytes_add_varint(bytes, plan->module_list.start);
    bytes_add_varint(bytes, plan->module_list.end);
    bytes_add_varint(bytes, plan->allocator_code.count);
    vector_each (range, &plan->allocator_code) {
        bytes_add_varint(bytes, range->start);
        bytes_add_varint(bytes, range->end);
    }
    write_words(&plan->matched_globs, bytes);
    write_words(&plan->warnings, bytes);
    bytes_add_varint(bytes, plan->functions.count);
    vector_each (function, &plan->functions)
        write_function(function, bytes);
    bytes_add_varint(bytes, plan->only_inlined.count);
    vector_each (function, &plan->only_inlined)
        function_write(function, bytes);
    write_tables(plan, bytes);
}

bool patch_plan_read(struct patch_plan *plan, struct cursor bytes, const char *path)
{
    bool is_valid = true;

    *plan = (struct patch_plan){.is_program = cursor_integer(&bytes, 1)};
    plan->is_loader = cursor_integer(&bytes, 1);
    plan->may_lock_all = cursor_integer(&bytes, 1);
    plan->unsafe_runtime = read_optional_string(&bytes);
    plan->loader_state = cursor_varint(&bytes);
    plan->module_list.start = cursor_varint(&bytes);
    plan->module_list.end = cursor_varint(&bytes);
    vector_resize(&plan->allocator_code, read_count(&bytes));
    vector_each (range, &plan->allocator_code) {
        range->start = cursor_varint(&bytes);
        range->end = cursor_varint(&bytes);
    }
    read_words(&plan->matched_globs, &bytes);
    read_words(&plan->warnings, &bytes);

    vector_resize(&plan->functions, read_count(&bytes));
    vector_each (function, &plan->functions)
        is_valid &= read_function(function, &bytes) &&
                    (function == plan->functions.items || function[-1].start < function->start);
    vector_resize(&plan->only_inlined, read_count(&bytes));
    vector_each (function, &plan->only_inlined)
        *function = function_read(&bytes, path);
    if (is_valid && read_tables(plan, &bytes) && !bytes.failed)
        return true;
    patch_plan_deinit(plan);
    return false;
}

void patch_plan_deinit(struct patch_plan *plan)
{
    vector_deinit(&plan->functions);
    vector_deinit(&plan->only_inlined);
    vector_deinit(&plan->allocator_code);
    vector_deinit(&plan->tables);
    vector_deinit(&plan->exits);
    vector_deinit(&plan->matched_globs);
    vector_deinit(&plan->warnings);
    *plan = (struct patch_plan){0};
}

const struct planned_function *patch_plan_find(const struct patch_plan *plan, uint64_t address)
{
    size_t count = count_up_to(&plan->functions, address);
    const struct planned_function *function = count ? &plan->functions.items[count - 1] : NULL;

    return function && address < function->end ? function : NULL;
}
