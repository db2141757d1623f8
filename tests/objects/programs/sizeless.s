# An exported function with no size and no CFI, whose last block lies after a return. The function
# that follows it has no symbol once the library is stripped.
	.text
	.globl fill
	.type fill, @function
fill:
	test %rdx, %rdx
	jnz 1f
	ret
1:	rep stosb
last_of_it:
	ret

	.type hidden, @function
hidden:
	xor %eax, %eax
	ret

	.section .note.GNU-stack, "", @progbits
