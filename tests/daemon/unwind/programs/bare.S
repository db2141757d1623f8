/* Hand-written functions with no CFI and no frame pointer. Their frames are mostly left unset. */
#define FUNCTION(name) .p2align 4; .globl name; .type name, @function; name:
#define END(name) .size name, . - name

    .text
#ifdef __aarch64__
FUNCTION(bare_leaf)
    stp x19, x29, [sp, #-144]!
    mov x29, x0
1:  mul x19, x19, x29
    subs x29, x29, #1
    b.ne 1b
    ldp x19, x29, [sp], #144
    ret
END(bare_leaf)

FUNCTION(bare_caller)
    paciasp
    mov x9, #5008
    sub sp, sp, x9
    str x29, [sp, #8]
    str x30, [sp, #40]
    mov x29, #1
    blr x0
    ldr x29, [sp, #8]
    ldr x30, [sp, #40]
    mov x9, #5008
    add sp, sp, x9
    autiasp
    ret
END(bare_caller)

/* Keeps the old stack pointer in its own frame, as SIMD code often does. */
FUNCTION(bare_realigned)
    stp x20, x30, [sp, #-16]!
    mov x9, sp
    sub x10, x9, #208
    and sp, x10, #-64
    str x9, [sp, #128]
    blr x0
    ldr x9, [sp, #128]
    mov sp, x9
    ldp x20, x30, [sp], #16
    ret
END(bare_realigned)

FUNCTION(bare_tail_call)
    stp x0, x30, [sp, #-16]!
    bl bare_leaf
    ldp x0, x30, [sp], #16
    b bare_leaf
END(bare_tail_call)

FUNCTION(bare_no_return)
    stp x29, x30, [sp, #-64]!
    mov x29, #0
    blr x0
END(bare_no_return)

FUNCTION(bare_neighbour)
    str x19, [sp, #-16]!
    ldr x19, [sp], #16
    ret
END(bare_neighbour)
#else
FUNCTION(bare_leaf)
    push %rbx
    push %rbp
    sub $120, %rsp
    mov %rdi, %rbp
1:  imul %rbp, %rbx
    dec %rbp
    jnz 1b
    add $120, %rsp
    pop %rbp
    pop %rbx
    ret
END(bare_leaf)

FUNCTION(bare_caller)
    sub $88, %rsp
    mov %rbp, 8(%rsp)
    mov $1, %ebp
    call *%rdi
    mov 8(%rsp), %rbp
    lea 88(%rsp), %rsp
    ret
END(bare_caller)

/* Keeps the old stack pointer in its own frame, as SIMD code often does. */
FUNCTION(bare_realigned)
    push %r12
    mov %rsp, %rax
    sub $200, %rsp
    and $-64, %rsp
    mov %rax, 128(%rsp)
    call *%rdi
    mov 128(%rsp), %rsp
    pop %r12
    ret
END(bare_realigned)

FUNCTION(bare_tail_call)
    push %rdi
    call bare_leaf
    pop %rdi
    jmp bare_leaf
END(bare_tail_call)

FUNCTION(bare_no_return)
    push %rbp
    sub $64, %rsp
    xor %ebp, %ebp
    call *%rdi
END(bare_no_return)

/* Never called: it is what the call above would fall into. */
FUNCTION(bare_neighbour)
    push %rbx
    pop %rbx
    ret
END(bare_neighbour)
#endif

    .section .note.GNU-stack, "", @progbits
