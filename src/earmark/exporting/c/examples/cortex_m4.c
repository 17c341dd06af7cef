/* Starts a Cortex-M4F, runs emulated.c, and then prints the instruction count and the stack's watermark. */
#include <string.h>

#include "earmark.h"
#include "emulated.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define COPROCESSOR_ACCESS REGISTER(0xE000ED88)
#define SYSTICK_CONTROL REGISTER(0xE000E010)
#define SYSTICK_RELOAD REGISTER(0xE000E014)
#define SYSTICK_VALUE REGISTER(0xE000E018)
#define STACK_PAINT 0xC5C5C5C5u
#define RULER_LOOPS 1000000u

extern uint32_t data_image[], data_start[], data_end[], bss_start[], bss_end[], stack_bottom[], stack_top[];

int semihost(int operation, const void *argument) {
    register int result __asm__("r0") = operation;
    register const void *pointer __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xAB" : "+r"(result) : "r"(pointer) : "memory");
    return result;
}

uint32_t clock_ticks(void) { return TICK_MASK - SYSTICK_VALUE; }

/* With QEMU's -icount, time is instructions. A loop of two instructions tells how many there are to a tick. */
static uint32_t instructions_per_second_of_audio(void) {
    uint32_t loops = RULER_LOOPS;
    const uint32_t start = clock_ticks();
    __asm__ volatile("1: subs %0, #1\n bne 1b" : "+r"(loops) : : "cc");
    const uint64_t instructions = busy_ticks * 2 * RULER_LOOPS / ((clock_ticks() - start) & TICK_MASK);
    return sample_count ? (uint32_t)(instructions * EARMARK_SAMPLE_RATE_HZ / sample_count) : 0;
}

static __attribute__((noinline)) void run(void) {
    SYSTICK_RELOAD = TICK_MASK;
    SYSTICK_CONTROL = 5; /* on, at the processor's clock, with no interrupt */
    run_command_line();
    print_figure("instructions per second of audio: ", instructions_per_second_of_audio());
    const uint32_t *untouched = stack_bottom;
    while (*untouched == STACK_PAINT) untouched++;
    print_figure("stack bytes: ", (uint32_t)(stack_top - untouched) * 4);
}

void reset(void) {
    COPROCESSOR_ACCESS |= 0xFu << 20; /* the FPU starts switched off */
    __asm__ volatile("dsb\n isb");
    for (volatile uint32_t *word = stack_bottom; (uintptr_t)word < (uintptr_t)stack_top - 128; word++) *word = STACK_PAINT;
    memcpy(data_start, data_image, (uintptr_t)data_end - (uintptr_t)data_start);
    memset(bss_start, 0, (uintptr_t)bss_end - (uintptr_t)bss_start);
    run();
    leave(1);
}

static void fail(void) { leave(0); }

__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*reset)(void), (*nmi)(void), (*hard_fault)(void);
} VECTORS = {stack_top, reset, fail, fail};
