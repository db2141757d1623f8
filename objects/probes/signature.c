#include "objects/probes/signature.h"

#include <dwarf.h>
#include <stdio.h>

#include "arch/arch.h"
#include "lib/base/vector.h"
#include "objects/dwarf/dwarf_attribute.h"
#include "objects/dwarf/scopes.h"

enum {
    MAX_NESTING = 8, /* of packs and structs, which damaged DWARF can make circular */
    MAX_MEMBERS = 256,
    NO_REGISTER = -1,
};

typedef VECTOR(Dwarf_Die) die_list;

static void die_list_deinit(die_list *list)
{
    vector_deinit(list);
}

/* 0 if absent. */
static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;

    return dwarf_formudata(attribute_inherited(die, name, &attribute), &number) == 0 ? number : 0;
}

static bool is_alias(Dwarf_Die *type)
{
    int tag = dwarf_tag(type);

    return tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
           tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type;
}

/* Without typedefs and qualifiers. */
static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;

    for (int i = 0; i < MAX_REFERENCES; i++, die = type) {
        if (!attribute_target(attribute_inherited(die, DW_AT_type, &attribute), type))
            return false;
        if (!is_alias(type))
            return true;
    }
    return false;
}

/* What the source declared, of which `die` is one compiled instance. */
static Dwarf_Die origin_of(Dwarf_Die die)
{
    return die_behind(die, DW_AT_abstract_origin);
}

static void list_children(Dwarf_Die *parent, die_list *children)
{
    Dwarf_Die child;

    for (int end = dwarf_child(parent, &child); !end; end = dwarf_siblingof(&child, &child))
        vector_push(children, child);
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

static bool is_aggregate(Dwarf_Die *type)
{
    int tag = dwarf_tag(type);

    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

/* NULL, or what keeps the parameter from being a key. */
static const char *classify(Dwarf_Die *parameter, struct argument_type *result)
{
    Dwarf_Die type;
    Dwarf_Word size;

    if (!type_of(parameter, &type))
        return "has no type in the debug information";
    switch (dwarf_tag(&type)) {
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        *result = (struct argument_type){WORD_SIZE, true};
        return NULL;
    case DW_TAG_base_type:
    case DW_TAG_enumeration_type:
        break;
    default:
        return is_aggregate(&type) ? "is a struct passed by value, in pieces or on the stack"
                                   : "is neither an integer nor a pointer";
    }

    Dwarf_Word encoding = number_of(&type, DW_AT_encoding);
    if (encoding == DW_ATE_float || encoding == DW_ATE_complex_float ||
        encoding == DW_ATE_imaginary_float || encoding == DW_ATE_decimal_float)
        return "is floating-point";
    if (dwarf_aggregate_size(&type, &size) != 0 || size == 0 || size > WORD_SIZE)
        return "does not fit in one register";
    *result = (struct argument_type){size, false};
    return NULL;
}

/* Whether it is sure to be returned as C would: no methods, no bases, no packed members. */
static bool is_plain_data(Dwarf_Die *outermost)
{
    CLEANUP(die_list_deinit) die_list members = {0};

    list_children(outermost, &members);
    for (size_t i = 0; i < members.count; i++) {
        Dwarf_Die member = members.items[i], type;
        Dwarf_Word size;
        int tag = dwarf_tag(&member);

        if (i > MAX_MEMBERS || tag == DW_TAG_subprogram || tag == DW_TAG_inheritance)
            return false;
        if (tag != DW_TAG_member)
            continue;
        if (!type_of(&member, &type) || dwarf_aggregate_size(&type, &size) != 0)
            return false;
        if (is_aggregate(&type))
            list_children(&type, &members);
        else if (size && dwarf_tag(&type) != DW_TAG_array_type &&
                 number_of(&member, DW_AT_data_member_location) % size)
            return false;
    }
    return true;
}

enum result_passing {
    RESULT_IN_REGISTERS = 0,
    RESULT_IN_MEMORY = 1, /* whose address takes the first register */
    RESULT_UNCERTAIN,
};

static enum result_passing result_passing_of(Dwarf_Die *function)
{
    Dwarf_Die type, unit;
    Dwarf_Word size;

    if (!type_of(function, &type) ||
        (!is_aggregate(&type) && dwarf_tag(&type) != DW_TAG_array_type))
        return RESULT_IN_REGISTERS;
    if (!is_aggregate(&type) || dwarf_aggregate_size(&type, &size) != 0 ||
        !dwarf_diecu(function, &unit, NULL, NULL) || dwarf_srclang(&unit) == DW_LANG_Rust)
        return RESULT_UNCERTAIN;

    Dwarf_Word convention = number_of(&type, DW_AT_calling_convention);
    if (size > LARGEST_RESULT_IN_REGISTERS || convention == DW_CC_pass_by_reference)
        return RESULT_IN_MEMORY;
    return is_plain_data(&type) ? RESULT_IN_REGISTERS : RESULT_UNCERTAIN;
}

/*
 * Which of `argument_registers` holds it at the entry. Without optimisation DWARF gives only the
 * place that the prologue moves it to.
 */
static int register_at_entry(Dwarf_Attribute *location, uint64_t entry)
{
    Dwarf_Op *operations;
    size_t count;

    if (dwarf_getlocation_addr(location, entry, &operations, &count, 1) != 1 || count != 1)
        return NO_REGISTER;
    for (int i = 0; i < ARGUMENT_COUNT; i++) {
        if (operations->atom == DW_OP_reg0 + argument_registers[i])
            return i;
    }
    return NO_REGISTER;
}

static bool find_location(Dwarf_Die *declared, die_list *compiled, Dwarf_Attribute *location)
{
    vector_each (parameter, compiled) {
        if (origin_of(*parameter).addr == declared->addr)
            return dwarf_attr(parameter, DW_AT_location, location);
    }
    return false;
}

/* Narrows `passing` by where the parameter is found. NULL, or what is wrong with it. */
static const char *check_place(Dwarf_Die *declared, int index, die_list *compiled, uint64_t entry,
                               enum result_passing *passing)
{
    Dwarf_Attribute location;

    if (!find_location(declared, compiled, &location))
        return "was optimised away: the compiler changed the signature";

    int found = register_at_entry(&location, entry);
    if (found == NO_REGISTER)
        return *passing == RESULT_IN_MEMORY && index + 1 == ARGUMENT_COUNT
                   ? "is passed on the stack"
                   : NULL;
    if (*passing == RESULT_UNCERTAIN && (found == index || found == index + 1))
        *passing = found - index;
    return *passing != RESULT_UNCERTAIN && found == index + (int)*passing
               ? NULL
               : "is not in its usual register: the compiler changed the signature";
}

static bool read_described(struct signature *signature, Dwarf_Die *function, die_list *declared,
                           uint64_t entry, unsigned count, struct error *error)
{
    CLEANUP(die_list_deinit) die_list compiled = {0};
    enum result_passing passing = result_passing_of(function);
    Dwarf_Word convention = number_of(function, DW_AT_calling_convention);

    if (convention && convention != DW_CC_normal)
        return fail(error, "the compiler changed its signature or calling convention");
    if (declared->count < count)
        return fail(error, "it has %zu named parameter%s", declared->count,
                    declared->count == 1 ? "" : "s");

    list_parameters(function, &compiled);
    for (unsigned i = 0; i < count; i++) {
        struct parameter *parameter = &signature->parameters[i];
        const char *name = dwarf_diename(&declared->items[i]);
        const char *fault = classify(&declared->items[i], &parameter->type);

        if (!fault)
            fault = check_place(&declared->items[i], i, &compiled, entry, &passing);
        if (fault)
            return fail(error, "argument %u (%.64s) %s", i + 1, name ? name : "unnamed", fault);
        if (name)
            snprintf(parameter->name, sizeof(parameter->name), "%s", name);
    }
    if (passing == RESULT_UNCERTAIN)
        return fail(error, "the debug information does not say whether its result takes up the "
                           "first register; an optimised build's does");
    signature->first_register = passing;
    return true;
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

bool signature_read(struct signature *signature, Dwarf_Die *function, uint64_t entry,
                    const struct probe_query *query, struct error *error)
{
    CLEANUP(die_list_deinit) die_list declared = {0};

    *signature = (struct signature){0};
    for (unsigned i = 0; i < query->step_count; i++) {
        struct parameter *parameter = &signature->parameters[i];

        snprintf(parameter->name, sizeof(parameter->name), "argument %u", i + 1);
        parameter->type.width = WORD_SIZE;
    }
    if (function) {
        Dwarf_Word inlining = number_of(function, DW_AT_inline);

        list_declared(function, &declared);
        signature->inlined = inlining == DW_INL_inlined || inlining == DW_INL_declared_inlined;
        signature->described = declared.count || describes_types(function);
    }
    if (signature->described &&
        !read_described(signature, function, &declared, entry, query->step_count, error))
        return false;
    for (unsigned i = 0; i < query->step_count; i++) {
        struct argument_type *type = &signature->parameters[i].type, given = query->types[i];

        if (given.width && signature->described && given.width > type->width)
            return fail(error, "argument %u (%s) has only %u bits", i + 1,
                        signature->parameters[i].name, 8 * type->width);
        if (given.width)
            *type = (struct argument_type){given.width, given.is_pointer || type->is_pointer};
    }
    return true;
}
