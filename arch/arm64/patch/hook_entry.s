/* The start of the hooks' body. hooks.c knows these offsets. */
    .section .text.entry, "ax"
    .globl hook_entry, hook_call
    .hidden hook_call
hook_entry:
    b hook_run

.Lcall:
    blr x16
    ldr x30, [sp, #8]
    add sp, sp, #16
    ret

hook_call:
    stp x2, x30, [sp, #-16]!
    mov x16, x0
    ldp x6, x7, [x1, #48]
    ldp x4, x5, [x1, #32]
    ldp x2, x3, [x1, #16]
    ldp x0, x1, [x1]
    b .Lcall

    .section .note.GNU-stack, "", %progbits
