/* Runs emulated.c on a 32-bit RISC-V with no FPU and no C library, in QEMU's user mode. */
#include <stddef.h>

#include "emulated.h"

int semihost(int operation, const void *argument) {
    register int result __asm__("a0") = operation;
    register const void *pointer __asm__("a1") = argument;
    /* The three instructions must be full-sized, and in one page. */
    __asm__ volatile(".balign 16\n .option push\n .option norvc\n slli x0, x0, 31\n ebreak\n srai x0, x0, 7\n .option pop"
                     : "+r"(result)
                     : "r"(pointer)
                     : "memory");
    return result;
}

uint32_t clock_ticks(void) { return 0; } /* user mode counts no instructions */

/* The compiler calls this to clear a structure. */
void *memset(void *memory, int value, size_t size) {
    for (volatile unsigned char *byte = memory; size--;) *byte++ = (unsigned char)value;
    return memory;
}

void _start(void) {
    run_command_line();
    leave(1);
}
