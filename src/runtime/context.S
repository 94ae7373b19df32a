/*
 * context.S: moving between stacks. A context is a stack pointer with the callee-saved registers
 * stored at it.
 *
 * void context_switch(void **save, void *to);
 * void context_call(void **save, void *stack_top, void *(*fn)(void *), void *arg);
 *
 * context_call runs fn on the new stack and continues the context that fn returns. If fn never
 * switches, every call pairs with a return and the processor predicts them all.
 */
	.text
	.globl context_switch, context_call
	.type context_switch, %function
	.type context_call, %function

#if defined(__x86_64__)

.macro save_context
	push %rbp
	push %rbx
	push %r12
	push %r13
	push %r14
	push %r15
	mov %rsp, (%rdi)
.endm

.macro continue_context from
	mov \from, %rsp
	pop %r15
	pop %r14
	pop %r13
	pop %r12
	pop %rbx
	pop %rbp
	ret
.endm

	.p2align 4
context_switch:
	save_context
	continue_context %rsi
	.size context_switch, . - context_switch

	.p2align 4
context_call:
	.cfi_startproc
	.cfi_undefined rip /* Backtraces end here. */
	save_context
	mov %rsi, %rsp
	mov %rcx, %rdi
	xor %ebp, %ebp
	call *%rdx
	continue_context %rax
	.cfi_endproc
	.size context_call, . - context_call

#elif defined(__aarch64__)

.macro each_pair operation
	\operation x19, x20, [sp, #0]
	\operation x21, x22, [sp, #16]
	\operation x23, x24, [sp, #32]
	\operation x25, x26, [sp, #48]
	\operation x27, x28, [sp, #64]
	\operation x29, x30, [sp, #80]
	\operation d8, d9, [sp, #96]
	\operation d10, d11, [sp, #112]
	\operation d12, d13, [sp, #128]
	\operation d14, d15, [sp, #144]
.endm

.macro save_context
	sub sp, sp, #160
	each_pair stp
	mov x9, sp
	str x9, [x0]
.endm

.macro continue_context from
	mov sp, \from
	each_pair ldp
	add sp, sp, #160
	ret
.endm

	.p2align 4
context_switch:
	save_context
	continue_context x1
	.size context_switch, . - context_switch

	.p2align 4
context_call:
	.cfi_startproc
	.cfi_undefined x30 /* Backtraces end here. */
	save_context
	mov sp, x1
	mov x0, x3
	mov x29, #0
	blr x2
	continue_context x0
	.cfi_endproc
	.size context_call, . - context_call

#else
#error "Manto runs on x86-64 and AArch64"
#endif

	.section .note.GNU-stack, "", %progbits
