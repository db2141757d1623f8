/* The start of the hooks' body. hooks.c knows these offsets. */
    .section .text.entry, "ax"
    .globl hook_entry, hook_call
    .hidden hook_call
hook_entry:
    jmp hook_run

    .org 8
.Lcall:
    call *%r11
    leave
    ret

hook_call:
    push %rbp
    mov %rsp, %rbp
    and $-16, %rsp
    push %rdx
    push %rdx
    mov %rdi, %r11
    mov %rsi, %rax
    mov (%rax), %rdi
    mov 8(%rax), %rsi
    mov 16(%rax), %rdx
    mov 24(%rax), %rcx
    mov 32(%rax), %r8
    mov 40(%rax), %r9
    xor %eax, %eax
    jmp .Lcall

    .section .note.GNU-stack, "", @progbits
