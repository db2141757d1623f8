/* Hand-written functions with no CFI and no frame pointer. Their frames are mostly left unset. */
#define FUNCTION(name) .p2align 4; .globl name; .type name, @function; name:
#define END(name) .size name, . - name

    .text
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

    .section .note.GNU-stack, "", @progbits
