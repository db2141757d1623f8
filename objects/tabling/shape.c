#include "objects/tabling/shape.h"

#include <sys/param.h>

#include "arch/arch.h"

enum {
    MAX_VISITS = 2048, /* damaged DWARF can make a type circular */
    MAX_NESTING = 32,
    STD_STRING_SIZE = 32,
};

struct walk {
    struct shape *shape;
    unsigned visits, depth;
};

static void obstruct(struct shape *shape, const char *obstacle)
{
    shape->obstacle = shape->obstacle ?: obstacle;
}

/* False if it does not fit. */
static bool add_scalar(struct shape *shape, uint64_t offset, uint64_t size, enum byte_class class)
{
    struct value_layout *layout = &shape->layout;

    if (!size || size > MAX_STRUCT_SIZE || offset > MAX_STRUCT_SIZE - size) {
        obstruct(shape, "is larger than 256 bytes");
        return false;
    }
    for (uint64_t i = offset; i < offset + size; i++)
        layout->classes[i] = MAX(layout->classes[i], class);
    layout->alignment = MAX(layout->alignment, size);
    layout->smallest = MIN(layout->smallest ?: size, size);
    layout->is_packed |= offset % size != 0;
    shape->second_scalar = MAX(shape->second_scalar, offset);
    shape->scalar_count++;
    return true;
}

static void add_plain(struct shape *shape, uint64_t offset, uint64_t size, enum byte_class class)
{
    if (add_scalar(shape, offset, size, class))
        memset(shape->bits + offset, 0xff, size);
}

static void add_address(struct shape *shape, uint64_t offset)
{
    add_plain(shape, offset, WORD_SIZE, BYTE_INTEGER);
    shape->has_address = true;
}

static void add_text(struct shape *shape, struct text text)
{
    if (shape->text_count == MAX_TEXTS)
        obstruct(shape, "holds more than 8 strings");
    else if (add_scalar(shape, text.pointer, WORD_SIZE, BYTE_INTEGER) &&
             (text.length == NO_LENGTH || add_scalar(shape, text.length, WORD_SIZE, BYTE_INTEGER)))
        shape->texts[shape->text_count++] = text;
}

static uint64_t size_of(Dwarf_Die *type)
{
    Dwarf_Word size;

    if (is_pointer(type))
        return WORD_SIZE;
    return dwarf_aggregate_size(type, &size) == 0 ? size : 0;
}

/* libstdc++'s, known by its name since clang only declares it. */
static bool is_std_string(Dwarf_Die *type)
{
    AUTO_FREE Dwarf_Die *scopes = NULL;

    return name_starts_with(type, "basic_string<char,") && dwarf_getscopes_die(type, &scopes) > 1 &&
           name_starts_with(&scopes[1], "__cxx11");
}

static bool is_string_view(Dwarf_Die *type)
{
    return name_starts_with(type, "basic_string_view<char,") || name_starts_with(type, "&str");
}

static bool is_slice(Dwarf_Die *type)
{
    return name_starts_with(type, "&[") || name_starts_with(type, "&mut [");
}

static bool is_c_string(Dwarf_Die *type)
{
    Dwarf_Die target;

    return dwarf_tag(type) == DW_TAG_pointer_type && !is_rust(type) && type_of(type, &target) &&
           strcmp(dwarf_diename(&target) ?: "", "char") == 0;
}

static bool is_field(Dwarf_Die *die)
{
    return (dwarf_tag(die) == DW_TAG_member && !dwarf_hasattr(die, DW_AT_declaration)) ||
           dwarf_tag(die) == DW_TAG_inheritance;
}

static void walk_type(struct walk *walk, Dwarf_Die *type, uint64_t offset);

/* The size of a type whose every byte counts; else 0. */
static uint32_t dense_size(struct walk *walk, Dwarf_Die *type)
{
    struct shape shape = {0};
    struct walk inner = {&shape, walk->visits, walk->depth};
    uint64_t size = size_of(type);

    walk_type(&inner, type, 0);
    walk->visits = inner.visits;
    if (shape.obstacle || shape.has_address || size > MAX_STRUCT_SIZE)
        return 0;
    for (uint64_t i = 0; i < size; i++) {
        if (shape.bits[i] != 0xff)
            return 0;
    }
    return size;
}

/* A pointer and a length, in either order. */
static bool add_view(struct walk *walk, die_list *children, uint64_t offset)
{
    struct text text = {PIECE_SPAN, NO_LENGTH, NO_LENGTH, 0};

    vector_each (member, children) {
        Dwarf_Die type, element;
        uint64_t at = MIN(offset + number_of(member, DW_AT_data_member_location), MAX_STRUCT_SIZE);

        if (!is_field(member) || !type_of(member, &type))
            continue;
        *(is_pointer(&type) ? &text.pointer : &text.length) = (int)at;
        if (is_pointer(&type) && type_of(&type, &element))
            text.unit = dense_size(walk, &element);
    }
    if (!text.unit || text.length == NO_LENGTH)
        return false;
    add_text(walk->shape, text);
    return true;
}

static bool takes_its_own_class(Dwarf_Die *method, Dwarf_Die *class)
{
    CLEANUP(die_list_deinit) die_list parameters = {0};
    Dwarf_Die reference, target;

    list_children(method, &parameters);
    return parameters.count == 2 && type_of(&parameters.items[1], &reference) &&
           is_reference(&reference) && type_of(&reference, &target) && target.addr == class->addr;
}

/* Only clang says so outright. */
static bool is_copy_code(Dwarf_Die *method, Dwarf_Die *class)
{
    const char *name = dwarf_diename(method) ?: "", *class_name = dwarf_diename(class) ?: "";
    size_t length = strcspn(class_name, "<");

    if (dwarf_hasattr(method, DW_AT_artificial) || dwarf_hasattr(method, DW_AT_deleted) ||
        attribute_number(method, DW_AT_defaulted) == DW_DEFAULTED_in_class)
        return false;
    return *name == '~' || (strncmp(name, class_name, length) == 0 && !name[length] &&
                            takes_its_own_class(method, class));
}

static void add_bit_field(struct shape *shape, Dwarf_Die *member, Dwarf_Die *type, uint64_t offset)
{
    uint64_t count = number_of(member, DW_AT_bit_size);
    uint64_t first = 8 * offset + number_of(member, DW_AT_data_bit_offset);

    /* Before DWARF 5 it is counted from the other end of its unit. */
    if (dwarf_hasattr(member, DW_AT_bit_offset))
        first += 8 * size_of(type) - number_of(member, DW_AT_bit_offset) - count;
    for (uint64_t bit = first; bit - first < count && add_scalar(shape, bit / 8, 1, BYTE_INTEGER);
         bit++)
        shape->bits[bit / 8] |= 1 << bit % 8;
}

static void walk_child(struct walk *walk, Dwarf_Die *class, Dwarf_Die *child, uint64_t offset)
{
    struct shape *shape = walk->shape;
    Dwarf_Die type;

    offset += number_of(child, DW_AT_data_member_location);
    shape->has_copy_code |= attribute_number(child, DW_AT_virtuality) ||
                            (dwarf_tag(child) == DW_TAG_subprogram && is_copy_code(child, class));
    if (dwarf_tag(child) == DW_TAG_variant_part) {
        obstruct(shape, "is an enum with data");
    } else if (!is_field(child)) {
        return;
    } else if (!type_of(child, &type) || attribute_number(child, DW_AT_virtuality)) {
        obstruct(shape, "has a member that the debug information does not place");
    } else if (dwarf_hasattr(child, DW_AT_bit_size)) {
        add_bit_field(shape, child, &type, offset);
    } else if (dwarf_hasattr(child, DW_AT_artificial)) {
        add_plain(shape, offset, WORD_SIZE, BYTE_INTEGER); /* the virtual table tells the class */
    } else {
        walk_type(walk, &type, offset);
    }
}

static void walk_aggregate(struct walk *walk, Dwarf_Die *type, uint64_t offset)
{
    CLEANUP(die_list_deinit) die_list children = {0};
    struct shape *shape = walk->shape;

    if (is_std_string(type)) {
        add_text(shape, (struct text){PIECE_SPAN, (int)offset, (int)offset + WORD_SIZE, 1});
        shape->has_copy_code = true;
        return;
    }
    list_children(type, &children);
    if ((is_string_view(type) || is_slice(type)) && add_view(walk, &children, offset))
        return;
    if (dwarf_hasattr(type, DW_AT_declaration))
        obstruct(shape, "has a type that the debug information only declares");
    if (dwarf_tag(type) == DW_TAG_union_type)
        obstruct(shape, "is or holds a union");
    vector_each (child, &children)
        walk_child(walk, type, child, offset);
}

static void walk_array(struct walk *walk, Dwarf_Die *type, uint64_t offset)
{
    Dwarf_Die element;
    uint64_t size = size_of(type), unit = type_of(type, &element) ? size_of(&element) : 0;

    if (dwarf_hasattr(type, DW_AT_GNU_vector) || !size || !unit)
        obstruct(walk->shape, "is or holds a vector, or an array of no fixed length");
    for (uint64_t done = 0; done < size && !walk->shape->obstacle; done += unit)
        walk_type(walk, &element, offset + done);
}

static bool is_float(Dwarf_Die *type)
{
    Dwarf_Word encoding = number_of(type, DW_AT_encoding);

    return encoding == DW_ATE_float || encoding == DW_ATE_complex_float ||
           encoding == DW_ATE_decimal_float;
}

static void walk_number(struct shape *shape, Dwarf_Die *type, uint64_t offset)
{
    unsigned parts = 1 + (number_of(type, DW_AT_encoding) == DW_ATE_complex_float);
    uint64_t size = size_of(type) / parts;

    if (is_float(type) && size > WORD_SIZE)
        obstruct(shape, "is a float of over 64 bits");
    for (unsigned i = 0; i < parts && size; i++)
        add_plain(shape, offset + i * size, size, is_float(type) ? BYTE_FLOAT : BYTE_INTEGER);
}

static void walk_type(struct walk *walk, Dwarf_Die *type, uint64_t offset)
{
    int tag = dwarf_tag(type);

    walk->depth++;
    if (++walk->visits > MAX_VISITS || walk->depth > MAX_NESTING || offset >= MAX_STRUCT_SIZE)
        obstruct(walk->shape, "is larger than 256 bytes");
    else if (tag == DW_TAG_base_type || tag == DW_TAG_enumeration_type)
        walk_number(walk->shape, type, offset);
    else if (is_c_string(type))
        add_text(walk->shape, (struct text){PIECE_STRING, (int)offset, NO_LENGTH, 1});
    else if (is_pointer(type))
        add_address(walk->shape, offset);
    else if (is_aggregate(type))
        walk_aggregate(walk, type, offset);
    else if (tag == DW_TAG_array_type)
        walk_array(walk, type, offset);
    else
        obstruct(walk->shape, "has a type that cannot be compared");
    walk->depth--;
}

static enum value_kind kind_of(const struct shape *shape, Dwarf_Die *type)
{
    if (is_pointer(type))
        return shape->has_address ? VALUE_ADDRESS : VALUE_C_STRING;
    if (shape->has_address)
        return VALUE_STRUCT_WITH_ADDRESS;
    if (dwarf_tag(type) == DW_TAG_base_type)
        return is_float(type) ? VALUE_FLOAT : VALUE_INTEGER;
    if (dwarf_tag(type) == DW_TAG_enumeration_type)
        return VALUE_ENUM;
    if (is_slice(type))
        return VALUE_SLICE;
    return is_string_view(type) || is_std_string(type) ? VALUE_STRING : VALUE_STRUCT;
}

void shape_of_type(struct shape *shape, Dwarf_Die *type)
{
    Dwarf_Word convention = number_of(type, DW_AT_calling_convention);

    *shape = (struct shape){0};
    walk_type(&(struct walk){.shape = shape}, type, 0);
    shape->kind = kind_of(shape, type);
    shape->layout.size = is_std_string(type) ? STD_STRING_SIZE : MIN(size_of(type), UINT32_MAX);
    shape->layout.alignment =
        MAX(shape->layout.alignment, MIN(number_of(type, DW_AT_alignment), MAX_STRUCT_SIZE));
    if (shape->layout.size > MAX_STRUCT_SIZE)
        obstruct(shape, "is larger than 256 bytes");
    if (convention)
        shape->has_copy_code = convention == DW_CC_pass_by_reference;
}

/* A plain pointer to a number is as likely to be an array, or a place for a result. */
bool shape_of_pointee(struct shape *shape, Dwarf_Die *pointer)
{
    Dwarf_Die target;

    if (!is_pointer(pointer) || !type_of(pointer, &target) ||
        !(is_aggregate(&target) || is_reference(pointer) || name_starts_with(pointer, "&")))
        return false;
    shape_of_type(shape, &target);
    if (shape->kind == VALUE_STRUCT)
        shape->kind = VALUE_POINTED_STRUCT;
    return !shape->obstacle && !shape->has_address;
}

void shape_of_given(struct shape *shape, struct given_type given)
{
    bool is_text = given.kind == VALUE_C_STRING || given.kind == VALUE_BYTES;

    *shape = (struct shape){given.kind, .layout.size = is_text ? WORD_SIZE : given.size};
    if (is_text)
        add_text(shape, (struct text){given.kind == VALUE_BYTES ? PIECE_SPAN : PIECE_STRING, 0,
                                      NO_LENGTH, given.size});
    else
        add_plain(shape, 0, given.size, given.kind == VALUE_FLOAT ? BYTE_FLOAT : BYTE_INTEGER);
}
