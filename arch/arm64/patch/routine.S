/*
 * The routine that stubs share. It is data here, and runs as a copy in the target.
 *
 * A stub calls it with its number, or the negative of a gate's, in w15, the function's return
 * address in x16 and the thread's key in x17. Only those change. It makes no system call, and a
 * signal handler may enter it again at any instruction. It saves registers in the stub's frame, so
 * neither the stack pointer nor the link register moves.
 */
#include "arch/counter_layout.h"

#define NUMBER x15
#define CALLER x16
#define KEY x17
#define GATE x9 /* stubs.c knows this one */

/* Sets Z if the word at x9 holds `value`, which it is given if it is free. */
.macro claim value
.Lagain\@:
    ldxr x12, [x9]
    cbnz x12, .Ltaken\@
    stxr w12, \value, [x9]
    cbnz w12, .Lagain\@
    mov x12, \value
.Ltaken\@:
    cmp x12, \value
.endm

/* Sets Z if the key has its low bits, as it has not in a child with no counters of its own. */
.macro may_own
    mvn w12, w17
    tst w12, #KEY_BITS
.endm

    .section .rodata
    .balign 8
    .globl routine_start, routine_spin, routine_passed, routine_parameters
routine_start:
    stp x9, x10, [sp, #STUB_FRAME_SPARE]
    stp x11, x12, [sp, #STUB_FRAME_SPARE + 16]
    mrs x9, nzcv
    str x9, [sp, #STUB_FRAME_SPARE + 32]
    negs w9, w15
    b.gt .Lwait
    ldr x9, .Lprivate_page
    ldp x10, x11, [x9, #PRIVATE_KEY_BITS]
    orr x10, x10, x11
    cbnz x10, .Lcount
    mov GATE, #GATE_FORK

/* Spins, as a seccomp filter may forbid any way to sleep. The daemon moves it on. */
.Lwait:
    ldr x10, .Lcounters
    add x10, x10, GATE
    ldrb w12, [x10, #GATES_TURN]
    ldr x11, .Lgate_spins
    orr x11, x12, x11, lsl #8
routine_spin:
    ldr x10, .Lcounters
    ldr x12, [x10, #GATES_BYPASSED]
    cbnz x12, routine_passed
    add x10, x10, GATE
    ldrb w12, [x10, #GATES_TURN]
    cmp w12, w11, uxtb
    b.ne routine_passed
    mov w12, #1
    strb w12, [x10, #GATES_RUNG]
    isb
    subs x11, x11, #256
    b.hs routine_spin
    ldr x10, .Lcounters
    str x12, [x10, #GATES_BYPASSED]
routine_passed:
    dmb ish
    isb
    tbnz w15, #31, .Ldone
    ldr x9, .Lprivate_page
    ldr x9, [x9, #PRIVATE_KEY_BITS]
    orr KEY, KEY, x9

.Lcount:
    mov w10, #(KEY_HASH & 0xffff)
    movk w10, #(KEY_HASH >> 16), lsl #16
    mul w10, w17, w10
    ldr x9, .Ledge_mask
    cbnz x9, .Lfind_edge
    may_own
    b.ne .Llocked
    ldr x9, .Llane_shift
    lsr x10, x10, x9
    mov x11, #LANE_PROBES
1:  ldr x9, .Llane_mask
    and x10, x10, x9
    ldr x9, .Llane_size
    ldr x12, .Ltable
    madd x9, x10, x9, x12
    add x9, x9, NUMBER, lsl #CELL_SHIFT
    claim KEY
    b.eq .Lowned
    add x10, x10, #1
    subs x11, x11, #1
    b.ne 1b

.Llocked:
    ldr x9, .Lcounters
    add x9, x9, NUMBER, lsl #3
    add x9, x9, #GATES_SIZE
.Lincrement:
    ldxr x10, [x9]
    add x10, x10, #1
    stxr w12, x10, [x9]
    cbnz w12, .Lincrement
    b .Ldone

/* Keys spread over a few entries for one edge, so that threads seldom share one. */
.Lfind_edge:
    add x9, NUMBER, #1
    bfi CALLER, x9, #EDGE_ADDRESS_BITS, #(64 - EDGE_ADDRESS_BITS)
    lsr x10, x10, #(32 - EDGE_LANE_BITS)
    add x10, CALLER, x10, lsl #32
    ldr x9, .Ledge_hash
    mul x10, x10, x9
    ldr x9, .Ledge_shift
    lsr x10, x10, x9
    mov x11, #EDGE_PROBES
1:  ldr x9, .Ledge_mask
    and x10, x10, x9
    ldr x9, .Ltable
    add x9, x9, x10, lsl #EDGE_SHIFT
    claim CALLER
    b.eq 2f
    add x10, x10, #1
    subs x11, x11, #1
    b.ne 1b
    b .Llocked
2:  add x9, x9, #EDGE_CELL
    may_own
    b.ne 3f
    claim KEY
    b.eq .Lowned
3:  add x9, x9, #(EDGE_LOCKED - EDGE_CELL)
    b .Lincrement

.Lowned:
    ldr x10, [x9, #CELL_COUNT]
    add x10, x10, #1
    str x10, [x9, #CELL_COUNT]
.Ldone:
    ldr x9, [sp, #STUB_FRAME_SPARE + 32]
    msr nzcv, x9
    ldp x11, x12, [sp, #STUB_FRAME_SPARE + 16]
    ldp x9, x10, [sp, #STUB_FRAME_SPARE]
    ret

/* struct routine_parameters */
    .balign 8
routine_parameters:
.Lprivate_page: .quad 0
.Lcounters:     .quad 0
.Ltable:        .quad 0
.Llane_shift:   .quad 0
.Llane_mask:    .quad 0
.Llane_size:    .quad 0
.Ledge_hash:    .quad 0
.Ledge_shift:   .quad 0
.Ledge_mask:    .quad 0
.Lgate_spins:   .quad 0

    .section .note.GNU-stack, "", %progbits
