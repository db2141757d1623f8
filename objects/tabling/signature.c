#include "objects/tabling/signature.h"

#include <stdio.h>

#include "arch/arch.h"
#include "objects/dwarf/scopes.h"
#include "objects/tabling/arrays.h"
#include "objects/tabling/steps.h"

enum {
    NO_REGISTER = -1,
    LAST_SHORT_REGISTER = 31, /* that an operation of its own names */
};

/* One attempt to place the arguments. */
struct reading {
    struct signature *signature;
    const struct table_request *request;
    Dwarf_Die *function; /* NULL if DWARF gives no types */
    uint64_t entry;
    die_list declared, compiled;

    struct argument_cursor cursor;
    bool is_confirmed; /* DWARF has put an integer argument where it was expected */
};

/* What the source declared, of which `die` is one compiled instance. */
static Dwarf_Die origin_of(Dwarf_Die die)
{
    return die_behind(die, DW_AT_abstract_origin);
}

static void list_parameters(Dwarf_Die *function, die_list *parameters)
{
    CLEANUP(die_list_deinit) die_list children = {0};

    list_children(function, &children);
    vector_each (child, &children) {
        if (dwarf_tag(child) == DW_TAG_formal_parameter)
            vector_push(parameters, *child);
        else if (dwarf_tag(child) == DW_TAG_GNU_formal_parameter_pack)
            list_children(child, parameters);
    }
}

/* Assembly and -g1 name functions, but list neither parameters nor types. */
static bool describes_types(Dwarf_Die *function)
{
    CLEANUP(die_list_deinit) die_list children = {0};
    Dwarf_Die unit;

    if (dwarf_diecu(function, &unit, NULL, NULL))
        list_children(&unit, &children);
    vector_each (child, &children) {
        if (dwarf_tag(child) == DW_TAG_base_type)
            return true;
    }
    return false;
}

/* An instance may lack parameters or list them out of order, so they are taken from the origin. */
static void list_declared(Dwarf_Die *function, die_list *declared)
{
    Dwarf_Die origin = origin_of(*function);

    list_parameters(&origin, declared);
    /* GCC gives each constructor and destructor a parameter that few of their bodies take. */
    for (size_t i = declared->count; i-- > 0;) {
        const char *name = dwarf_diename(&declared->items[i]);

        if (name && (strcmp(name, "__in_chrg") == 0 || strcmp(name, "__vtt_parm") == 0))
            vector_remove(declared, i, 1);
    }
}

/* Without optimisation DWARF gives only the place that the prologue moves it to. */
static int register_at_entry(Dwarf_Attribute *location, uint64_t entry)
{
    Dwarf_Op *operations;
    size_t count;

    if (dwarf_getlocation_addr(location, entry, &operations, &count, 1) != 1 || !count)
        return NO_REGISTER;

    unsigned number = operations->atom - DW_OP_reg0;
    if (count == 1 && operations->atom >= DW_OP_breg0 && !operations->number)
        number = operations->atom - DW_OP_breg0;
    return number <= LAST_SHORT_REGISTER && arch_is_argument_register(number) ? (int)number
                                                                              : NO_REGISTER;
}

static bool find_location(Dwarf_Die *declared, die_list *compiled, Dwarf_Attribute *location)
{
    vector_each (parameter, compiled) {
        if (origin_of(*parameter).addr == declared->addr)
            return dwarf_attr(parameter, DW_AT_location, location);
    }
    return false;
}

/* NULL, or what is wrong with it. */
static const char *check_place(struct reading *self, Dwarf_Die *declared,
                               const struct passed_value *value)
{
    Dwarf_Attribute location;

    if (!find_location(declared, &self->compiled, &location))
        return !value->shape.scalar_count || has_attribute(self->function, DW_AT_external)
                   ? NULL
                   : "was optimised away: the compiler changed the signature";

    int found = register_at_entry(&location, self->entry);
    if (found != NO_REGISTER && found != value->place.first_register)
        return "is not in its usual register: the compiler changed the signature";
    self->is_confirmed |= found != NO_REGISTER && found < REGISTER_COUNT;
    return NULL;
}

enum passing {
    PASSED_AS_IN_C,
    PASSED_BY_ADDRESS,
    PASSED_SOMEHOW,
};

/* Rust promises nothing, but has always done this much. */
static enum passing find_passing(struct shape *shape, Dwarf_Die *type)
{
    if (!is_rust(type))
        return shape->has_copy_code                     ? PASSED_BY_ADDRESS
               : dwarf_hasattr(type, DW_AT_declaration) ? PASSED_SOMEHOW
                                                        : PASSED_AS_IN_C;
    if (shape->obstacle && shape->layout.size <= 2 * LARGEST_RESULT_IN_REGISTERS)
        return PASSED_SOMEHOW;
    if (shape->layout.size > LARGEST_RESULT_IN_REGISTERS)
        return shape->scalar_count > 2 || shape->obstacle ? PASSED_BY_ADDRESS : PASSED_SOMEHOW;
    if (shape->scalar_count == 2 && dwarf_tag(type) != DW_TAG_array_type)
        shape->layout.split = shape->second_scalar;
    else if (shape->scalar_count > 1 && shape->layout.size > WORD_SIZE)
        return PASSED_SOMEHOW;
    else if (shape->scalar_count > 1)
        memset(shape->layout.classes, BYTE_INTEGER, shape->layout.size);
    return PASSED_AS_IN_C;
}

static const struct value_layout address_layout = {WORD_SIZE, WORD_SIZE, .classes = {BYTE_INTEGER}};

/* Replaces the declared shape. NULL, or why the two cannot be the same. */
static const char *impose(struct passed_value *value, struct given_type given)
{
    struct value_layout declared = value->is_behind ? address_layout : value->shape.layout;

    shape_of_given(&value->shape, given);
    value->is_behind = false;
    if (declared.size > WORD_SIZE || declared.classes[0] != value->shape.layout.classes[0])
        return declared.classes[0] == BYTE_FLOAT ? "is floating-point" : "is not of that type";
    if (value->shape.layout.size > declared.size)
        return "has fewer bits than that type";
    return given.kind == VALUE_FLOAT && given.size != declared.size ? "is a double" : NULL;
}

/* Once it has its place, chooses what of it is compared. NULL, or why nothing can be. */
static const char *settle_shape(struct passed_value *value, Dwarf_Die *type,
                                struct given_type given, bool may_be_array)
{
    struct shape pointee;

    if (given.kind)
        return impose(value, given);
    if (!value->is_behind && !may_be_array && shape_of_pointee(&pointee, type)) {
        value->shape = pointee;
        value->is_behind = true;
    }
    return value->shape.obstacle;
}

static const char *read_declared(struct reading *self, unsigned index, struct passed_value *value)
{
    Dwarf_Die *declared = &self->declared.items[index], type;

    if (!type_of(declared, &type))
        return "has no type in the debug information";
    shape_of_type(&value->shape, &type);

    enum passing passing = find_passing(&value->shape, &type);
    value->is_behind = passing == PASSED_BY_ADDRESS ||
                       (passing == PASSED_AS_IN_C && arch_passes_by_address(&value->shape.layout));
    if (passing == PASSED_SOMEHOW || (value->shape.obstacle && !value->is_behind))
        return value->shape.obstacle ?: "is passed in a way that the compiler does not promise";
    value->place = arch_place_argument(&self->cursor,
                                       value->is_behind ? &address_layout : &value->shape.layout);
    return check_place(self, declared, value)
               ?: settle_shape(value, &type, self->request->types[index],
                               may_point_to_array(&self->declared, index));
}

static void assume(struct reading *self, unsigned index, struct passed_value *value)
{
    struct given_type given = self->request->types[index];

    shape_of_given(&value->shape,
                   given.kind ? given : (struct given_type){VALUE_UNKNOWN, WORD_SIZE});
    value->place = arch_place_argument(&self->cursor, &value->shape.layout);
}

static bool read_arguments(struct reading *self, struct error *error)
{
    struct signature *signature = self->signature;

    signature->key = (struct recipe){0};
    for (unsigned i = 0; i < self->request->step_count; i++) {
        struct parameter *parameter = &signature->parameters[i];
        const char *name = self->function ? dwarf_diename(&self->declared.items[i]) : NULL;
        struct passed_value value = {0};
        const char *fault = self->function ? read_declared(self, i, &value) : NULL;

        if (!self->function)
            assume(self, i, &value);
        if (!fault && !recipe_add_step(&signature->key, &value))
            fault = "makes the key too large";
        if (fault)
            return fail(error, "argument %u (%.64s) %s", i + 1, name ?: "unnamed", fault);
        parameter->kind = value.shape.kind;
        if (name)
            snprintf(parameter->name, sizeof(parameter->name), "%s", name);
        else
            snprintf(parameter->name, sizeof(parameter->name), "argument %u", i + 1);
    }
    signature->integer_count = self->cursor.integers;
    signature->float_count = self->cursor.floats;
    return true;
}

static void compare_result(struct signature *signature, const struct passed_value *value)
{
    if (recipe_add_step(&signature->result, value))
        signature->result_kind = value->shape.kind;
    else
        signature->result = (struct recipe){0};
}

static bool read_assumed(struct reading *self, struct error *error)
{
    struct passed_value result = {0};

    if (self->request->result.kind) {
        shape_of_given(&result.shape, self->request->result);
        result.place = arch_place_result(&result.shape.layout);
        compare_result(self->signature, &result);
    }
    return read_arguments(self, error);
}

/* A result in memory moves the arguments along, which tells where an uncertain one is. */
static bool read_beside_uncertain_result(struct reading *self, struct error *error)
{
    arch_place_result_address(&self->cursor);
    if (!self->cursor.integers)
        return read_arguments(self, error);
    for (int is_in_memory = 0; is_in_memory <= 1; is_in_memory++) {
        self->cursor = (struct argument_cursor){0};
        self->is_confirmed = false;
        if (is_in_memory)
            arch_place_result_address(&self->cursor);
        if (!read_arguments(self, error))
            continue;
        return self->is_confirmed || self->cursor.integers == (unsigned)is_in_memory ||
               fail(error, "the debug information does not say whether its result takes up the "
                           "first register; an optimised build's does");
    }
    return false;
}

static bool read_described(struct reading *self, struct error *error)
{
    Dwarf_Word convention = number_of(self->function, DW_AT_calling_convention);
    struct given_type given = self->request->result;
    struct passed_value result = {0};
    Dwarf_Die type;

    if (convention && convention != DW_CC_normal)
        return fail(error, "the compiler changed its signature or calling convention");
    if (self->declared.count < self->request->step_count)
        return fail(error, "it has %zu named parameter%s", self->declared.count,
                    self->declared.count == 1 ? "" : "s");
    list_parameters(self->function, &self->compiled);
    if (!type_of(self->function, &type)) {
        self->signature->result_kind = VALUE_NONE;
        return given.kind ? fail(error, "it returns nothing") : read_arguments(self, error);
    }
    shape_of_type(&result.shape, &type);

    enum passing passing = find_passing(&result.shape, &type);
    if (passing == PASSED_SOMEHOW)
        return read_beside_uncertain_result(self, error);
    result.is_behind = passing == PASSED_BY_ADDRESS ||
                       (is_aggregate(&type) && arch_returns_in_memory(&result.shape.layout));
    result.place = result.is_behind ? arch_place_result_address(&self->cursor)
                                    : arch_place_result(&result.shape.layout);

    const char *fault = result.is_behind && !result.place.words[0].area
                            ? "is returned in memory, at an address that is gone by then"
                            : settle_shape(&result, &type, given, false);
    if (fault && given.kind)
        return fail(error, "its result %s", fault);
    if (!fault)
        compare_result(self->signature, &result);
    return read_arguments(self, error);
}

bool signature_read(struct signature *signature, Dwarf_Die *function, uint64_t entry,
                    const struct table_request *request, struct error *error)
{
    struct reading self = {signature, request, .entry = entry};

    *signature = (struct signature){.result_kind = VALUE_UNKNOWN};
    if (function) {
        Dwarf_Word inlining = number_of(function, DW_AT_inline);

        list_declared(function, &self.declared);
        signature->inlined = inlining == DW_INL_inlined || inlining == DW_INL_declared_inlined;
        self.function = self.declared.count || describes_types(function) ? function : NULL;
    }

    bool is_read = self.function ? read_described(&self, error) : read_assumed(&self, error);
    die_list_deinit(&self.declared);
    die_list_deinit(&self.compiled);
    return is_read && (signature_is_valid(signature) || fail(error, "its arguments are too large"));
}
