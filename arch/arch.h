/*
 * The contract of an architecture: all that the rest of the program knows of registers, calling
 * conventions and instructions. One folder here fulfils it, and only that one is built. Its headers
 * are included as "machine/NAME.h". PORTING.md has the steps for a new one.
 *
 * Every architecture is taken to be little-endian, with 64-bit words and stacks that grow down.
 *
 * machine/registers.h, which BPF includes too, defines:
 *   enum register_number    the general registers in DWARF's numbering, then the pc; at most 63
 *   REGISTER_COUNT
 *   REGISTER_PC, _SP, _FP   the program counter, which is the last; the stack and frame pointers
 *   REGISTER_RESULT         where a system call leaves its result
 *   ARGUMENT_COUNT          how many integer arguments travel in registers
 *   FLOAT_ARGUMENT_COUNT    and how many floats
 *   FLOAT_FRAME_WORDS       the room that a stub needs for those
 *   PRESERVED_COUNT         how many registers a function gives back as it got them
 *   ADDRESS_MASK            the bits of a pointer that are no tag
 *   RED_ZONE_SIZE           bytes below the stack pointer that a function may use
 *
 * machine/abi.h defines:
 *   ARCH_NAME               for messages
 *   ELF_MACHINE, RELOCATION_JUMP_SLOT, RELOCATION_GLOBAL_DATA, RELOCATION_IFUNC
 *   PLT_ALIGNMENT           entries start at multiples of this
 *   PLT_ENTRY_SIZE          and are no longer than this
 *   DIRECT_CALL_SIZE        of a call instruction that holds its target
 *   argument_registers      in order
 *   LARGEST_RESULT_IN_REGISTERS   in bytes
 *   preserved_registers     with the frame pointer at PRESERVED_FP; as bits, PRESERVED_MASK
 *   signal_context_registers      in the order of the kernel's signal frame, in which they start
 *   SIGNAL_CONTEXT_OFFSET         so far above the stack pointer of a handler that has returned
 *   PERF_REGISTER_MASK      asks perf_event for every register; they come in perf_register_order
 *   arch_code_address(pc)   a saved return address, less any bits that sign it
 *
 * machine/task.bpf.h defines, for BPF programs:
 *   untagged(address)                      a user's pointer, less the bits that the CPU ignores
 *   interrupted_the_kernel(context)        of a perf_event sample
 *   read_user_registers(task, registers)   as of its last entry into the kernel; false for a task
 *                                          that runs 32-bit code
 *   read_user_position(task, pc, sp)       just those two, cheaply
 *   read_system_call(task, number, arguments)   the first three; the number is negative if the
 *                                          task last entered the kernel in another way; false for
 *                                          32-bit code
 *   read_arguments(context, arguments)     at a uprobe on a function's entry
 *   thread_pointer(task)
 *   thread_stack_top(task)                 of a thread that glibc or musl made; else a wild guess
 *   interrupted_stack_pointer(top)         what the first signal on this alternate stack saved;
 *                                          or 0
 *
 * Its C files define the rest of this header.
 */
#pragma once

#include "arch/machine_code.h"
#include "lib/base/cursor.h"
#include "machine/abi.h"

/* Sets of registers. */
#define REGISTER_BIT(number) (UINT64_C(1) << (number))
#define ALL_REGISTERS (REGISTER_BIT(REGISTER_COUNT) - 1)

/* The rule at a function's first instruction, which holds at its return too. */
extern const struct rule entry_rule;

/* The rule for a function that keeps a frame pointer. */
extern const struct rule frame_pointer_rule;

/*
 * Landmarks are places where stacks begin or are joined. They are known by their instructions, as
 * they often have no CFI, wrong CFI or no symbol. Here and below `pc` is a return address, unless
 * it is `exact`.
 */

/* For a signal's return, and the start of a thread or fiber. Otherwise RULE_NONE. */
struct rule landmark_rule(struct decoder *decoder, uint64_t pc, bool exact);

bool follows_call(struct decoder *decoder, uint64_t pc);

/* Whether both threads run the instruction at `pc`, on their way out of clone. */
bool follows_clone(struct decoder *decoder, uint64_t pc);

/*
 * Inference finds the rule for code that has no CFI, from its instructions alone, or else gives
 * RULE_NONE. The stack is never searched for what looks like a return address: stale ones are
 * common, and would be frames that never were.
 */

/* Follows the code from `pc` to a return; failing that, from the function's start to `pc`. */
struct rule infer_rule(struct decoder *decoder, uint64_t pc, bool exact);

/* A short look ahead, for a JIT's code: there is much of it, and most keeps a frame pointer. */
struct rule infer_generated_rule(struct decoder *decoder, uint64_t pc, bool exact);

/* Each of these takes the bytes at `address`, and gives 0 if they are something else. */

/* Where a direct call goes. */
uint64_t arch_call_target(struct cursor code, uint64_t address);

/* Where a function goes whose first act is a direct jump. */
uint64_t arch_jump_target(struct cursor code, uint64_t address);

/* The slot of the GOT that an entry of the PLT jumps through. */
uint64_t arch_plt_slot(struct cursor code, uint64_t address);

/* How many bytes, from the first on, belong to a function that has no size and no CFI. */
size_t arch_function_size(struct cursor code);
