/*
 * The routine that stubs share. It is data here, and runs as a copy in the target.
 *
 * A stub pushes its number, or the negative of a gate's, and calls it with the thread's key in rcx
 * and the function's return address in rax. Only those two and the flags change. It makes no system
 * call, and a signal handler may enter it again at any instruction. stubs.c finds its depth by
 * adding up pushes and pops, so it has one way in and one way out.
 */
#include "arch/counter_layout.h"

#define NUMBER 40(%rsp)
#define KEY %rsi

/* Sets ZF if the word at rdi holds `value`, which it is given if it is free. */
.macro claim value
    mov (%rdi), %rax
    test %rax, %rax
    jnz .Ltaken\@
    lock cmpxchg \value, (%rdi)
    cmove \value, %rax
.Ltaken\@:
    cmp %rax, \value
.endm

    .section .rodata
    .globl routine_start, routine_spin, routine_passed, routine_parameters
routine_start:
    push %rdx
    push %rsi
    push %rdi
    push %r8
    mov %rcx, KEY
    mov %rax, %r8
    mov NUMBER, %rdi
    neg %rdi
    jg .Lwait
    mov .Lprivate_page(%rip), %rax
    cmpq $0, PRIVATE_KEY_BITS(%rax)
    jne .Lcount
    cmpq $0, PRIVATE_UNOWNED(%rax)
    jne .Lcount
    mov $GATE_FORK, %edi

/* Spins, as a seccomp filter may forbid any way to sleep. The daemon moves it on. */
.Lwait:
    mov .Lcounters(%rip), %rdx
    mov .Lgate_spins(%rip), %ecx
    mov GATES_TURN(%rdx,%rdi), %al
routine_spin:
    cmp GATES_TURN(%rdx,%rdi), %al
    jne routine_passed
    cmpq $0, GATES_BYPASSED(%rdx)
    jne routine_passed
    movb $1, GATES_RUNG(%rdx,%rdi)
    pause
    dec %ecx
    jnz routine_spin
    movq $1, GATES_BYPASSED(%rdx)
routine_passed:
    cmpq $0, NUMBER
    jl .Ldone
    mov .Lprivate_page(%rip), %rax
    or PRIVATE_KEY_BITS(%rax), KEY

.Lcount:
    imul $KEY_HASH, %esi, %edx
    cmpq $0, .Ledge_mask(%rip)
    jne .Lfind_edge
    cmp $(KEY_BITS & 0xff), %sil
    jne .Llocked
    mov .Llane_shift(%rip), %ecx
    shr %cl, %edx
    mov $LANE_PROBES, %ecx
1:  mov NUMBER, %rdi
    shl $CELL_SHIFT, %rdi
    add .Ltable(%rip), %rdi
    and .Llane_mask(%rip), %edx
    mov .Llane_size(%rip), %rax
    imul %rdx, %rax
    add %rax, %rdi
    claim KEY
    je .Lowned
    inc %edx
    dec %ecx
    jnz 1b

.Llocked:
    mov .Lcounters(%rip), %rdi
    mov NUMBER, %rax
    lock incq GATES_SIZE(%rdi,%rax,8)
    jmp .Ldone

/* Keys spread over a few entries for one edge, so that threads seldom share one. */
.Lfind_edge:
    mov NUMBER, %rax
    shl $(64 - EDGE_ADDRESS_BITS), %r8
    lea 1(%r8,%rax), %r8
    ror $(64 - EDGE_ADDRESS_BITS), %r8
    shr $(32 - EDGE_LANE_BITS), %edx
    shl $32, %rdx
    add %r8, %rdx
    imul .Ledge_hash(%rip), %rdx
    mov .Ledge_shift(%rip), %ecx
    shr %cl, %rdx
    mov $EDGE_PROBES, %ecx
1:  and .Ledge_mask(%rip), %edx
    mov %edx, %edi
    shl $EDGE_SHIFT, %rdi
    add .Ltable(%rip), %rdi
    claim %r8
    je 2f
    inc %edx
    dec %ecx
    jnz 1b
    jmp .Llocked
2:  add $EDGE_CELL, %rdi
    cmp $(KEY_BITS & 0xff), %sil
    jne 3f
    claim KEY
    je .Lowned
3:  lock incq (EDGE_LOCKED - EDGE_CELL)(%rdi)
    jmp .Ldone

.Lowned:
    incq CELL_COUNT(%rdi)
.Ldone:
    pop %r8
    pop %rdi
    pop %rsi
    pop %rdx
    ret

/* struct routine_parameters */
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

    .section .note.GNU-stack, "", @progbits
