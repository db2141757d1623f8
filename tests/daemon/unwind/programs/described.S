/* Moves the stack pointer in a way that only its .debug_frame explains. */
    .cfi_sections .debug_frame
    .text
    .globl main
    .type main, @function
main:
    .cfi_startproc
    mov $40, %eax
    sub %rax, %rsp
    .cfi_adjust_cfa_offset 40
    movq $0, (%rsp)
    mov $1000, %ecx
1:  dec %ecx
    jnz 1b
    add %rax, %rsp
    .cfi_adjust_cfa_offset -40
    xor %eax, %eax
    ret
    .cfi_endproc
    .size main, . - main

    .section .note.GNU-stack, "", @progbits
