/*
 * The routines that stubs share. They are data here, and run as a copy in the target. A stub steps
 * over the red zone, pushes a number and calls one. They change no register or flag, make no system
 * call, and may be entered again by a signal handler at any instruction. stubs_x86_64.c finds their
 * depth by adding up pushes and pops, so each has one way in and one way out.
 */
#include "daemon/calls/layout.h"

#define NUMBER 56(%rsp)
#define RETURN_ADDRESS 192(%rsp)

.macro begin name
    .globl \name
\name:
    push %rax
    lahf
    seto %al
    push %rax
    push %rcx
    push %rdx
    push %rsi
    push %rdi
.endm

.macro end
    pop %rdi
    pop %rsi
    pop %rdx
    pop %rcx
    pop %rax
    add $127, %al
    sahf
    pop %rax
    ret
.endm

/*
 * Leaves the thread's block in rdi, claiming one if need be. Its low bit says that it is shared;
 * otherwise the thread pointer is in rsi.
 */
.macro find_block
    cmpq $0, .Lslot_mask(%rip)
    je .Lshared\@
    rdfsbase %rsi
    test %rsi, %rsi
    jz .Lshared\@
    imul $SLOT_HASH, %esi, %edx
    mov .Lslot_shift(%rip), %ecx
    shr %cl, %edx
    shl $SLOT_SHIFT, %edx
    mov $SLOT_PROBES, %ecx
.Lprobe\@:
    mov .Lslots(%rip), %rdi
    add %rdx, %rdi
    mov (%rdi), %rax
    test %rax, %rax
    jnz .Ltaken\@
    lock cmpxchg %rsi, (%rdi)
    cmove %rsi, %rax
.Ltaken\@:
    cmp %rax, %rsi
    je .Lowned\@
    add $(1 << SLOT_SHIFT), %edx
    and .Lslot_mask(%rip), %edx
    dec %ecx
    jnz .Lprobe\@
.Lshared\@:
    mov .Lshared_slot(%rip), %rdi
    add SLOT_DISTANCE(%rdi), %rdi
    inc %rdi
    jmp .Lfound\@
.Lowned\@:
    add SLOT_DISTANCE(%rdi), %rdi
.Lfound\@:
    add .Lscratch_offset(%rip), %rdi
.endm

/* Adds one to the counter at rdi, whose low bit is still that of its block. */
.macro increment
    test $1, %dil
    jnz .Llocked\@
    incq (%rdi)
    jmp .Ldone\@
.Llocked\@:
    lock incq -1(%rdi)
.Ldone\@:
.endm

    .section .rodata
    .globl routines_start, routines_parameters, routines_end
routines_start:

/* The first thread with a block of its own takes the stub's shortcut, and names itself last. */
begin routine_count
    find_block
    test $1, %dil
    jnz 1f
    mov NUMBER, %rcx
    shl $SLOT_SHIFT, %rcx
    add .Lshortcuts(%rip), %rcx
    mov SLOT_DISTANCE(%rcx), %rax
    test %rax, %rax
    jnz 1f
    mov %rdi, %rdx
    sub .Lslots(%rip), %rdx
    sub .Lscratch_offset(%rip), %rdx
    lock cmpxchg %rdx, SLOT_DISTANCE(%rcx)
    jne 1f
    mov %rsi, (%rcx)
1:  mov NUMBER, %rax
    lea (%rdi,%rax,8), %rdi
    increment
end

/* A call that finds no room among the edges goes to the stub's plain counter. */
begin routine_count_edge
    find_block
    mov NUMBER, %rax
    inc %rax
    mov RETURN_ADDRESS, %rsi
    shl $(64 - EDGE_ADDRESS_BITS), %rsi
    or %rax, %rsi
    ror $(64 - EDGE_ADDRESS_BITS), %rsi
    movabs $0x9e3779b97f4a7c15, %rdx
    imul %rsi, %rdx
    mov .Ledge_shift(%rip), %ecx
    shr %cl, %rdx
    shl $EDGE_SHIFT, %edx
1:  mov .Ledges_offset(%rip), %rcx
    add %rdi, %rcx
    and $-2, %rcx
    mov %edx, %eax
    and .Ledge_mask(%rip), %eax
    add %rax, %rcx
    mov (%rcx), %rax
    test %rax, %rax
    jnz 2f
    lock cmpxchg %rsi, (%rcx)
    cmove %rsi, %rax
2:  cmp %rax, %rsi
    je 3f
    /* The high half of rdx counts probes. */
    movabs $((1 << 32) / EDGE_PROBES << 32 | 1 << EDGE_SHIFT), %rax
    add %rax, %rdx
    jnc 1b
    mov NUMBER, %rax
    lea (%rdi,%rax,8), %rdi
    jmp 4f
3:  and $1, %edi
    lea EDGE_COUNT(%rdi,%rcx), %rdi
4:  increment
end

/* Spins, as a seccomp filter may forbid any way to sleep, and gives up on a daemon that is gone. */
begin routine_gate
    mov .Lslots(%rip), %rax
    cmpq $0, SLOT_DISTANCE(%rax)
    je 2f /* a forked child has no daemon */
    mov NUMBER, %rdi
    shl $GATE_SHIFT, %rdi
    add .Lgates(%rip), %rdi
    mov $1, %eax
    lock xadd %rax, GATE_REQUESTED(%rdi)
    mov $GATE_SPINS, %ecx
1:  cmp %rax, GATE_SERVED(%rdi)
    ja 2f
    cmpq $0, GATE_ABANDONED(%rdi)
    jne 2f
    pause
    dec %ecx
    jnz 1b
    movq $1, GATE_ABANDONED(%rdi)
2:
end

/* struct parameters */
routines_parameters:
.Lslots:          .quad 0
.Lshared_slot:    .quad 0
.Lshortcuts:      .quad 0
.Lscratch_offset: .quad 0
.Lslot_shift:     .quad 0
.Lslot_mask:      .quad 0
.Ledges_offset:   .quad 0
.Ledge_shift:     .quad 0
.Ledge_mask:      .quad 0
.Lgates:          .quad 0
routines_end:

    .section .note.GNU-stack, "", @progbits
