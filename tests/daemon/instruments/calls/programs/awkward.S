/* Functions whose first bytes are hard to move, or must not be. Each returns a value that depends
 * on its argument, which awkward_driver.c prints. */
.macro function name
    .text
    .balign 16
    .globl \name
    .type \name, @function
\name:
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

function reads_global
    add constant(%rip), %rdi
    mov %rdi, %rax
    ret
end reads_global

function compares_global
    cmpq $1000, constant(%rip)
    sete %al
    movzbl %al, %eax
    ret
end compares_global

function branches_early
    test %edi, %edi
    jz 1f
    lea 1(%rdi), %eax
    ret
1:  mov $77, %eax
    ret
end branches_early

function only_jumps
    jmp branches_early
end only_jumps

function return_address
    mov (%rsp), %rax
    ret
end return_address

function calls_early
    push %rax
    .cfi_adjust_cfa_offset 8
    call return_address
1:  lea 1b(%rip), %rcx
    sub %rcx, %rax
    pop %rcx
    .cfi_adjust_cfa_offset -8
    ret
end calls_early

function calls_indirectly
    call *pointer(%rip)
1:  lea 1b(%rip), %rcx
    sub %rcx, %rax
    ret
end calls_indirectly

function has_endbr
    endbr64
    lea (%rdi,%rdi,2), %rax
    ret
end has_endbr

/* Takes the carry flag and r11, and leaves the zero flag alone, as no compiler would. */
function takes_flags
    adc %r11, %rax
    nop
    nop
    ret
end takes_flags

function keeps_flags
    lea 1(%rax,%rcx), %rax
    ret
end keeps_flags

function uses_red_zone
    add -8(%rsp), %rax
    add -128(%rsp), %rax
    ret
end uses_red_zone

function passes_everything
    mov %rdi, -8(%rsp)
    mov %rdi, -128(%rsp)
    mov %rdi, %rax
    jmp uses_red_zone
end passes_everything

function passes_flags
    mov %rdi, %r11
    mov %rdi, %rcx
    mov $5, %eax
    cmp $2, %rdi
    call keeps_flags
    call takes_flags
    ret
end passes_flags

function loops_early
    xor %eax, %eax
1:  add %rdi, %rax
    dec %rdi
    jns 1b
    ret
end loops_early

function loops_to_start
    sub $2, %rdi
    jns loops_to_start
    mov %rdi, %rax
    ret
end loops_to_start

function entered_from_afar
    inc %edi
.Lside_door:
    lea 3(%rdi), %eax
    ret
end entered_from_afar

function has_jump_table
    xor %eax, %eax
.Lagain:
    inc %eax
    lea .Ltable(%rip), %rdx
    xor %ecx, %ecx
    dec %rdi
    sets %cl
    movslq (%rdx,%rcx,4), %rcx
    add %rdx, %rcx
    jmp *%rcx
.Ldone:
    ret
end has_jump_table

function has_label_table
    xor %eax, %eax
.Llabel:
    inc %eax
    lea .Llabels(%rip), %rdx
    xor %ecx, %ecx
    dec %rdi
    sets %cl
    jmp *(%rdx,%rcx,8)
.Llast:
    ret
end has_label_table

function returns_early
    lea return_address(%rip), %rsi
    jmp 1f
end returns_early

function short_call
1:  call *%rsi
    xor %eax, %eax
    ret
end short_call

function too_short
    mov %edi, %eax
    ret
end too_short
    .type neighbour, @function
neighbour:
    ud2
    .size neighbour, . - neighbour

    .fill 300, 1, 0xcc
function enters_another
    add $10, %edi
    jmp .Lside_door
end enters_another

    .section .rodata
.Ltable:
    .long .Lagain - .Ltable, .Ldone - .Ltable

    .data
    .balign 8
constant:
    .quad 1000
pointer:
    .quad return_address
.Llabels:
    .quad .Llabel, .Llast

    .section .note.GNU-stack, "", @progbits
