/* One piece of code that starts with the architecture's entry. Nothing in it may be written. */
ENTRY(hook_entry)
SECTIONS
{
    .text 0 : { *(.text.entry) *(.text .text.* .rodata .rodata.*) }
    .data : { *(.data .data.* .bss .bss.* .got .got.*) }
    ASSERT(SIZEOF(.data) == 0, "the hooks' body must have no data")
    /DISCARD/ : { *(.eh_frame .note.* .comment) }
}
