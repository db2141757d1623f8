#include "daemon/runtimes/v8/functions.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/param.h>

#include "daemon/runtimes/named_code.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

#define JIT_OBJECT "[jit]"
#define FILE_SCHEME "file://"

/* Reading texts may take a tenth of the time, and so much of that at once. */
#define READING_BURST (10 * SECOND)
#define READING_SHARE 10

enum {
    SCRIPT_SOURCE = 8,
    SCRIPT_NAME = 16,
    SCRIPT_LINE_OFFSET = 24,
    FUNCTION_DATA = 8,
    INTERPRETER_DATA_BYTECODE = 8,

    /* A ScopeInfo's words, after its map. */
    SCOPE_LOCAL_COUNT = 2,
    SCOPE_RANGE = 3,
    MAX_LISTED_LOCALS = 75, /* from so many on, one table has all their names */

    MAX_SOURCE_LENGTH = 64 << 20,
    MAX_TABLE_SIZE = 1 << 20,
    FUNCTION_SIZE = 512,
};

/* A function's ScopeInfo, after its locals. */
struct scope_tail {
    uint64_t name, slot, inferred_name;
    uint64_t start, end; /* unless they come before the locals */
};

struct bytecode_owner {
    bool is_bytecode;
    struct v8_function *function;
    uint64_t read_at;
};

/* An ES module is named by its URL. */
static void turn_into_path(char *url)
{
    char *to = url;

    for (const char *from = url + strlen(FILE_SCHEME); *from; from++) {
        bool is_escape = from[0] == '%' && isxdigit((unsigned char)from[1]) &&
                         isxdigit((unsigned char)from[2]) && strncmp(from, "%00", 3) != 0;

        *to++ = is_escape ? (char)strtoul((char[]){from[1], from[2], 0}, NULL, 16) : *from;
        from += is_escape ? 2 : 0;
    }
    *to = '\0';
}

/* The file's name; with its folder's, where that is what people call it. */
static char *module_of(const char *file)
{
    const char *name = basename(file);

    if (text_starts_with(file, "node:") || !*name)
        return copy_string(*file ? file : "[eval]");
    if (text_starts_with(name, "index.") && name - file > 1) {
        for (name--; name > file && name[-1] != '/';)
            name--;
    }
    return copy_string(name);
}

static void read_text(struct v8_functions *self, struct v8_script *script, uint64_t source)
{
    uint64_t now = monotonic_now(), began = read_clock(CLOCK_THREAD_CPUTIME_ID);
    v8_text text = {0};

    if (self->reading_until < now + READING_BURST &&
        v8_read_string(&self->heap, source, MAX_SOURCE_LENGTH, &text))
        v8_outline_init(&script->outline, text.items, text.count);
    script->length = text.count;
    vector_deinit(&text);
    self->reading_until = MAX(self->reading_until, now) +
                          READING_SHARE * (read_clock(CLOCK_THREAD_CPUTIME_ID) - began);
    self->size += script->outline.line_starts.count * sizeof(uint32_t) +
                  script->outline.members.count * sizeof(struct range) +
                  script->outline.class_names.count * FUNCTION_SIZE;
}

static struct v8_script *script_of(struct v8_functions *self, const struct v8_object *object)
{
    const uint64_t key[] = {object->address, v8_field(object, V8_SCRIPT_ID)};
    bool is_new;
    uint32_t index = intern(&self->script_keys, key, sizeof(key), &is_new);

    if (!is_new)
        return self->scripts.items[index];

    struct v8_script *script = allocate(1, sizeof(*script));

    script->file = v8_read_name(&self->heap, v8_field(object, SCRIPT_NAME)) ?: copy_string("");
    if (text_starts_with(script->file, FILE_SCHEME "/"))
        turn_into_path(script->file);
    script->module = module_of(script->file);
    script->line_offset = (int32_t)(v8_field(object, SCRIPT_LINE_OFFSET) >> 32);
    read_text(self, script, v8_field(object, SCRIPT_SOURCE));
    self->size += FUNCTION_SIZE + 2 * strlen(script->file);
    return vector_push(&self->scripts, script);
}

static uint32_t line_at(const struct v8_script *script, int32_t position)
{
    int64_t line = v8_outline_line(&script->outline, MAX(position, 0));

    return line ? MAX(line + script->line_offset, 0) : 0;
}

/* Sets the function's range. The name is "" if it has none, and NULL if the scope is unreadable. */
static char *read_scope(struct v8_functions *self, struct v8_function *function, uint64_t address)
{
    const struct v8_layout *layout = self->heap.layout;
    struct v8_object scope = v8_read_object(&self->heap, address);
    int64_t locals = v8_integer(v8_field(&scope, (1 + SCOPE_LOCAL_COUNT) * (size_t)WORD_SIZE));
    int64_t skipped =
        layout->scope_first_local + (locals < MAX_LISTED_LOCALS ? locals : 1) + locals;
    struct scope_tail tail = {0};

    if (scope.type != layout->scope_type || locals < 0)
        return NULL;
    /* The object may end sooner, and its page with it. */
    if (memory_read(self->heap.memory, address - V8_TAG + (1 + skipped) * WORD_SIZE, &tail,
                    sizeof(tail)) < offsetof(struct scope_tail, start))
        return NULL;
    if (layout->scope_starts_with_range) {
        tail.start = v8_field(&scope, (1 + SCOPE_RANGE) * (size_t)WORD_SIZE);
        tail.end = v8_field(&scope, (2 + SCOPE_RANGE) * (size_t)WORD_SIZE);
    }
    if ((uint32_t)tail.slot || (uint32_t)tail.start || (uint32_t)tail.end)
        return NULL;
    function->start = v8_integer(tail.start);
    function->end = v8_integer(tail.end);

    char *name = tail.name ? v8_read_name(&self->heap, tail.name) : copy_string("");
    if (!name || *name)
        return name;
    free(name);
    return v8_read_name(&self->heap, tail.inferred_name) ?: copy_string("");
}

static char *qualified_name(const struct v8_function *function, const char *name, uint32_t line)
{
    const struct v8_script *script = function->script;
    const char *class = v8_outline_class(&script->outline, function->start);

    /* node wraps a CommonJS module in a function. */
    if (!*name && function->start <= 0 && (uint32_t)function->end >= script->length)
        return copy_string("(top level)");
    if (!*name)
        return format_string("(anonymous:%u)", line);
    if (class && strcmp(class, name) != 0 && !strpbrk(name, ".<"))
        return format_string("%s.%s", class, name);
    return copy_string(name);
}

static struct code *describe(struct v8_functions *self, struct v8_function *function,
                             const struct v8_object *shared)
{
    const struct v8_script *script = function->script;
    uint64_t scope = v8_field(shared, self->heap.layout->function_name);

    function->end = INT32_MAX;

    AUTO_FREE char *own_name =
        function->identity.number ? read_scope(self, function, scope) : copy_string("");
    if (!own_name)
        return NULL;

    uint32_t line = line_at(script, function->start);
    uint32_t index = v8_outline_line(&script->outline, MAX(function->start, 0));
    AUTO_FREE char *name = qualified_name(function, own_name, line);
    AUTO_FREE char *column =
        format_string("#%u", 1 + MAX(function->start, 0) -
                                 (index ? script->outline.line_starts.items[index - 1] : 0));

    self->size += strlen(name) + 2 * strlen(script->file);
    return named_code_create(&(struct trace_function){
        TRACE_JAVASCRIPT, name, script->module, JIT_OBJECT, script->file, line, .variant = column});
}

/* False if there is no function at that address. */
static bool read_identity(struct v8_functions *self, uint64_t address, struct v8_object *shared,
                          struct v8_object *script, struct v8_identity *identity)
{
    const struct v8_layout *layout = self->heap.layout;

    *shared = v8_read_object(&self->heap, address);
    if (shared->type != layout->function_type)
        return false;
    *script = v8_read_object(&self->heap, v8_field(shared, layout->function_script));
    *identity = (struct v8_identity){
        address, v8_field(script, V8_SCRIPT_ID) >> 32,
        v8_field(shared, layout->function_script + offsetof(struct v8_function_tail, number))};
    return script->type != V8_NO_TYPE;
}

static struct v8_function *known_function(const struct v8_functions *self,
                                          struct v8_identity identity)
{
    uint32_t index;

    return intern_find(&self->identities, &identity, sizeof(identity), &index)
               ? self->functions.items[index]
               : NULL;
}

static struct v8_function *add_function(struct v8_functions *self, struct v8_identity identity,
                                        const struct v8_object *shared,
                                        const struct v8_object *script)
{
    struct v8_function function = {.identity = identity};

    if (script->type == self->heap.layout->script_type) {
        function.script = script_of(self, script);
        function.code = describe(self, &function, shared);
        if (!function.code)
            return NULL;
    }
    self->size += FUNCTION_SIZE;
    intern(&self->identities, &identity, sizeof(identity), NULL);
    return vector_push(&self->functions,
                       memcpy(allocate(1, sizeof(function)), &function, sizeof(function)));
}

struct v8_function *v8_function_of(struct v8_functions *self, struct v8_identity identity)
{
    struct v8_function *known = known_function(self, identity);

    if (known)
        return known;

    struct v8_object shared, script;
    struct v8_identity live;

    if (!read_identity(self, identity.function, &shared, &script, &live) ||
        memcmp(&live, &identity, sizeof(live)) != 0)
        return NULL;
    return add_function(self, identity, &shared, &script);
}

struct v8_function *v8_function_at(struct v8_functions *self, uint64_t address)
{
    struct v8_object shared, script;
    struct v8_identity identity;

    if (!read_identity(self, address, &shared, &script, &identity))
        return NULL;
    return known_function(self, identity) ?: add_function(self, identity, &shared, &script);
}

/* Baseline code, or a trampoline of the function's own, may stand between the two. */
static bool has_bytecode(struct v8_functions *self, uint64_t shared, uint64_t bytecode)
{
    const struct v8_layout *layout = self->heap.layout;
    struct v8_object data = v8_read_object(&self->heap, shared);

    if (data.type != layout->function_type)
        return false;
    data = v8_read_object(&self->heap, v8_field(&data, FUNCTION_DATA));
    if (data.type == layout->code_type)
        data = v8_read_object(&self->heap, v8_field(&data, layout->code_data));
    if (data.type == layout->interpreter_data_type)
        return v8_field(&data, INTERPRETER_DATA_BYTECODE) == bytecode;
    return data.address == bytecode;
}

static void find_owner(struct v8_functions *self, struct bytecode_owner *owner, uint64_t closure,
                       uint64_t bytecode)
{
    const struct v8_layout *layout = self->heap.layout;
    int32_t type = v8_read_object(&self->heap, bytecode).type;

    /* What has moved, or ended with its process, was most likely the same until then. */
    if (type == V8_NO_TYPE && owner->function)
        return;
    owner->is_bytecode = type == layout->bytecode_type || type == V8_NO_TYPE;
    owner->read_at = monotonic_now();

    uint64_t candidates[] = {
        owner->function ? owner->function->identity.function : 0,
        memory_word(self->heap.memory, closure - V8_TAG + layout->closure_function)};

    owner->function = NULL;
    for (size_t i = 0; i < COUNT_OF(candidates) && owner->is_bytecode && !owner->function; i++) {
        if (has_bytecode(self, candidates[i], bytecode))
            owner->function = v8_function_at(self, candidates[i]);
    }
}

bool v8_function_of_bytecode(struct v8_functions *self, uint64_t closure, uint64_t bytecode,
                             uint64_t time, struct v8_function **function)
{
    struct bytecode_owner *owner = id_map_get(&self->by_bytecode, bytecode);

    if (!owner) {
        owner = allocate(1, sizeof(*owner));
        id_map_put(&self->by_bytecode, bytecode, owner);
        self->size += FUNCTION_SIZE;
    }
    if (time >= owner->read_at || (owner->is_bytecode && !owner->function))
        find_owner(self, owner, closure, bytecode);
    *function = owner->function;
    return owner->is_bytecode;
}

const v8_places *v8_function_places(struct v8_functions *self, struct v8_function *function,
                                    uint64_t bytecode)
{
    const struct v8_layout *layout = self->heap.layout;

    if (function->bytecode == bytecode)
        return &function->places;

    struct v8_object object = v8_read_object(&self->heap, bytecode);
    AUTO_BYTES table = {0};

    if (object.type == layout->bytecode_type)
        v8_read_array(&self->heap, v8_field(&object, layout->bytecode_positions), 1, MAX_TABLE_SIZE,
                      &table);
    function->bytecode = bytecode;
    v8_places_decode(bytes_cursor(&table), layout->positions_have_flags, &function->places);
    self->size += function->places.count * sizeof(*function->places.items);
    return &function->places;
}

struct frame v8_function_frame(const struct v8_function *function, int32_t position)
{
    bool is_within = position >= MAX(function->start, 0) && position <= function->end;

    return (struct frame){function->code, {is_within ? line_at(function->script, position) : 0}};
}

void v8_functions_clear(struct v8_functions *self)
{
    vector_each (function, &self->functions) {
        code_release((*function)->code);
        vector_deinit(&(*function)->places);
        free(*function);
    }
    vector_each (script, &self->scripts) {
        v8_outline_deinit(&(*script)->outline);
        free((*script)->file);
        free((*script)->module);
        free(*script);
    }
    id_map_each (struct bytecode_owner, owner, &self->by_bytecode)
        free(owner);
    id_map_deinit(&self->by_bytecode);
    vector_deinit(&self->functions);
    vector_deinit(&self->scripts);
    intern_deinit(&self->identities);
    intern_deinit(&self->script_keys);
    *self = (struct v8_functions){self->heap, .reading_until = self->reading_until};
}
