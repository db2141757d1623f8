# Hand-written code as it is found: with no sizes, with inner labels, and with no symbol at all.
    .text
    .globl sizeless, sized, public_name, __private_name, last
sizeless:
    .fill 16, 1, 0x90
    .cfi_startproc      # at sizeless+16: a function whose symbol is gone
    .fill 16, 1, 0x90
    .cfi_endproc
    .type sized, @function
sized:
    .fill 8, 1, 0x90
inner_label:
    .fill 8, 1, 0x90
    .size sized, . - sized
    .fill 16, 1, 0x90   # at sized+16: neither a symbol nor CFI
    .type __private_name, @function
    .type public_name, @function
__private_name:
public_name:
    .fill 16, 1, 0x90
    .size __private_name, 16
    .size public_name, 16
last:
    ret
    .section .note.GNU-stack, "", @progbits
