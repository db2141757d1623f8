#include "daemon/calls/site.h"

#include "daemon/calls/decode_x86_64.h"

enum {
    STATUS_FLAGS = ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_ZF |
                   ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF,
    LOOKAHEAD = 64,      /* instructions */
    MAX_REACH = 1 << 30, /* leaves the rest of a 32-bit displacement for placing the stub */
    MODRM_HAS_SIB = 4,
    SIB_RSP = 4,
};

static const char too_short[] = "shorter than a jump";
static const char immovable[] = "its first instructions cannot be moved";

static bool transfers_control(const ZydisDecodedInstruction *parts)
{
    switch (parts->meta.category) {
    case ZYDIS_CATEGORY_CALL:
    case ZYDIS_CATEGORY_RET:
    case ZYDIS_CATEGORY_COND_BR:
    case ZYDIS_CATEGORY_UNCOND_BR:
    case ZYDIS_CATEGORY_INTERRUPT:
    case ZYDIS_CATEGORY_SYSCALL:
    case ZYDIS_CATEGORY_SYSRET:
    case ZYDIS_CATEGORY_SYSTEM:
        return true;
    default:
        return parts->mnemonic == ZYDIS_MNEMONIC_UD0 || parts->mnemonic == ZYDIS_MNEMONIC_UD1 ||
               parts->mnemonic == ZYDIS_MNEMONIC_UD2;
    }
}

/* Shifts and string comparisons are left out: with a count of 0 they write no flag. */
static bool writes_every_flag(const ZydisDecodedInstruction *parts)
{
    switch (parts->mnemonic) {
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_AND:
    case ZYDIS_MNEMONIC_CMP:
    case ZYDIS_MNEMONIC_NEG:
    case ZYDIS_MNEMONIC_OR:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_TEST:
    case ZYDIS_MNEMONIC_XOR:
        return true;
    default:
        return false;
    }
}

/* Follows the straight line from the entry. */
static void look_ahead(struct site *site, struct cursor code)
{
    struct instruction instruction;
    uint64_t address = site->address;
    bool flags_read = false;

    for (int i = 0; i < LOOKAHEAD && instruction_decode(&code, address, &instruction); i++) {
        const ZydisDecodedInstruction *parts = &instruction.parts;

        if (transfers_control(parts)) {
            if (parts->meta.category != ZYDIS_CATEGORY_COND_BR)
                site->first_transfer = instruction_destination(&instruction);
            return;
        }
        flags_read |= parts->cpu_flags && (parts->cpu_flags->tested & STATUS_FLAGS);
        site->flags_dead |= !flags_read && writes_every_flag(parts);
        address = instruction_end(&instruction);
    }
}

static bool plan_call(const ZydisDecodedInstruction *parts, struct displaced *displaced)
{
    if (parts->raw.imm[0].is_relative) {
        displaced->move = MOVE_CALL;
        return true;
    }
    displaced->move = MOVE_INDIRECT_CALL;
    displaced->detail = parts->raw.modrm.offset;

    /* The return address is pushed before the operand is read. */
    return parts->raw.modrm.rm != MODRM_HAS_SIB || parts->raw.rex.B ||
           (parts->raw.modrm.mod != 3 && parts->raw.sib.base != SIB_RSP);
}

static bool plan_move(const struct instruction *instruction, struct displaced *displaced)
{
    const ZydisDecodedInstruction *parts = &instruction->parts;

    *displaced = (struct displaced){instruction_destination(instruction), .length = parts->length};
    if (instruction_is_rip_relative(instruction)) {
        displaced->target = instruction_rip_operand(instruction);
        displaced->relative_at = parts->raw.disp.offset;
    }
    if ((parts->attributes & ZYDIS_ATTRIB_IS_RELATIVE) &&
        (parts->address_width != 64 ||
         displaced->target - instruction->address + MAX_REACH > UINT64_C(2) * MAX_REACH))
        return false;
    if (!transfers_control(parts))
        return !parts->raw.imm[0].is_relative;
    if (parts->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
        (parts->attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE))
        return false;

    switch (parts->mnemonic) {
    case ZYDIS_MNEMONIC_RET:
        return true;
    case ZYDIS_MNEMONIC_CALL:
        return plan_call(parts, displaced);
    case ZYDIS_MNEMONIC_JMP:
        displaced->move = parts->raw.imm[0].is_relative ? MOVE_JUMP : MOVE_COPY;
        return true;
    default:
        /* Of the branches, `loop`, `jrcxz` and `xbegin` have no long form or cannot be split. */
        displaced->move = MOVE_BRANCH;
        displaced->detail = parts->opcode & 0xf;
        return parts->meta.category == ZYDIS_CATEGORY_COND_BR &&
               parts->opcode >> 4 == (parts->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT ? 7 : 8);
    }
}

/* Whether `code` starts with at least `needed` bytes that only align the next function. */
static bool is_padding(struct cursor code, size_t needed)
{
    struct instruction instruction;

    for (uint64_t at = 0; at < needed; at = instruction_end(&instruction)) {
        if (!instruction_decode(&code, at, &instruction) ||
            (instruction.parts.mnemonic != ZYDIS_MNEMONIC_NOP &&
             instruction.parts.mnemonic != ZYDIS_MNEMONIC_INT3))
            return false;
    }
    return true;
}

static const char *plan_displaced(struct site *site, struct cursor code, uint64_t size)
{
    site->falls_through = true;
    while (site->size < JUMP_SIZE && site->size < size) {
        struct displaced *displaced = &site->instructions[site->count];
        struct instruction instruction;

        /* What follows is reached by a branch, a return or an exception. */
        if (!site->falls_through)
            return "has an entry within its first bytes";
        if (!instruction_decode(&code, site->address + site->size, &instruction) ||
            !plan_move(&instruction, displaced))
            return immovable;
        site->count++;
        site->size += displaced->length;
        site->falls_through = !transfers_control(&instruction.parts) ||
                              instruction.parts.meta.category == ZYDIS_CATEGORY_COND_BR;
    }
    if (site->size > size)
        return immovable;
    if (site->size < JUMP_SIZE && (site->falls_through || site_displaces_call(site) ||
                                   !is_padding(code, JUMP_SIZE - site->size)))
        return too_short;
    return NULL;
}

const char *site_plan(struct site *site, uint64_t address, struct cursor code, uint64_t size)
{
    static const uint8_t endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa};

    *site = (struct site){.address = address};
    if (size > code.left)
        size = code.left;
    if (size >= sizeof(endbr64) && memcmp(code.next, endbr64, sizeof(endbr64)) == 0) {
        cursor_take(&code, sizeof(endbr64));
        site->address += sizeof(endbr64);
        size -= sizeof(endbr64);
    }
    look_ahead(site, cursor_over(code.next, size));

    const char *reason = plan_displaced(site, code, size);
    if (reason)
        return reason;

    /* A fatal signal can end the daemon's write between two pages. */
    if (site->address % CODE_PAGE_SIZE > CODE_PAGE_SIZE - JUMP_SIZE)
        return "its first bytes straddle two pages";
    cursor_copy(&code, site->bytes, site->size > JUMP_SIZE ? site->size : JUMP_SIZE);
    return NULL;
}

bool site_displaces_call(const struct site *site)
{
    enum move last = site->count ? site->instructions[site->count - 1].move : MOVE_COPY;

    return last == MOVE_CALL || last == MOVE_INDIRECT_CALL;
}

bool site_has_boundary(const struct site *site, uint64_t address)
{
    uint64_t boundary = site->address;

    for (int i = 0; i + 1 < site->count && boundary < address; i++)
        boundary += site->instructions[i].length;
    return boundary == address && address != site->address;
}
