// Each thunk needs no signature: it saves the argument registers, asks sluice_dispatch what to do, and either
// returns or jumps on with everything restored. The stand-in exports its first thunks under the driver's names.
#include "thunk_layout.h"

    .text
    .macro thunk
        endbr64
        mov $thunk_number, %r11d
        jmp .Lenter
        .balign SLUICE_THUNK_BYTES
        .set thunk_number, thunk_number + 1
    .endm

    .set thunk_number, 0
    .balign SLUICE_THUNK_BYTES
    .hidden sluice_thunks
    .globl sluice_thunks
sluice_thunks:
#ifdef SLUICE_STAND_IN
#define SLUICE_EXPORT(name) .globl name; .type name, @function; name: thunk; .size name, SLUICE_THUNK_BYTES
#include "exports.inc"
#endif
    .rept SLUICE_THUNK_COUNT - thunk_number
        thunk
    .endr

.Lenter:
    .cfi_startproc
    sub $200, %rsp
    .cfi_adjust_cfa_offset 200
    .set saved, 0
    .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
        mov %\register, saved(%rsp)
        .set saved, saved + 8
    .endr
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7
        movaps %xmm\number, 64 + 16 * \number(%rsp)
    .endr
    mov %r11d, %edi
    mov %rsp, %rsi
    call sluice_dispatch
    mov %rax, %r11
    .set saved, 0
    .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
        mov saved(%rsp), %\register
        .set saved, saved + 8
    .endr
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7
        movaps 64 + 16 * \number(%rsp), %xmm\number
    .endr
    add $200, %rsp
    .cfi_adjust_cfa_offset -200
    test %r11, %r11
    jz 1f
    jmp *%r11
1:  ret
    .cfi_endproc

    .section .note.GNU-stack, "", @progbits
