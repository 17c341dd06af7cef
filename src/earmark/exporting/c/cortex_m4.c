/* A whole Cortex-M4F image. It labels the raw clips named on its command line, which it reads through semihosting,
 * then prints its stack watermark and instruction count. On a board, push the microphone's samples in their place. */
#include <string.h>

#include "earmark.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define COPROCESSOR_ACCESS REGISTER(0xE000ED88)
#define SYSTICK_CONTROL REGISTER(0xE000E010)
#define SYSTICK_RELOAD REGISTER(0xE000E014)
#define SYSTICK_VALUE REGISTER(0xE000E018)
#define SYSTICK_MASK 0xFFFFFFu
#define STACK_PAINT 0xC5C5C5C5u
#define RULER_LOOPS 1000000u

enum { SYS_OPEN = 1, SYS_CLOSE = 2, SYS_WRITE0 = 4, SYS_READ = 6, SYS_SEEK = 10, SYS_GET_CMDLINE = 21, SYS_EXIT = 24 };
enum { EXIT_SUCCEEDED = 0x20026, EXIT_FAILED = 0x20023 };

extern uint32_t data_image[], data_start[], data_end[], bss_start[], bss_end[], stack_bottom[], stack_top[];

static earmark_state state;
static int16_t block[128];
static char command_line[1024];
static uint64_t busy_ticks, sample_count;

static int semihost(int operation, const void *argument) {
    register int result __asm__("r0") = operation;
    register const void *pointer __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xAB" : "+r"(result) : "r"(pointer) : "memory");
    return result;
}

static int call(int operation, uintptr_t first, uintptr_t second, uintptr_t third) {
    uintptr_t arguments[] = {first, second, third};
    return semihost(operation, arguments);
}

static void print(const char *text) { semihost(SYS_WRITE0, text); }

static void print_figure(const char *name, uint32_t value) {
    char digits[12] = "", *first = digits + 10;
    *first = '\n';
    do *--first = (char)('0' + value % 10);
    while (value /= 10);
    print(name);
    print(first);
}

static void fail(void) {
    for (;;) semihost(SYS_EXIT, (void *)EXIT_FAILED);
}

static uint32_t ticks_since(uint32_t start) { return (start - SYSTICK_VALUE) & SYSTICK_MASK; }

static void classify(const char *path) {
    const int file = call(SYS_OPEN, (uintptr_t)path, 1, strlen(path));
    if (file < 0) {
        print("cannot open a clip\n");
        fail();
    }
    earmark_init(&state);
    do {
        call(SYS_SEEK, file, 0, 0);
        for (int count; (count = (sizeof block - call(SYS_READ, file, (uintptr_t)block, sizeof block)) / 2) > 0;) {
            const uint32_t start = SYSTICK_VALUE;
            for (int at = 0; at < count; at++) earmark_push(&state, block[at]);
            busy_ticks += ticks_since(start);
            sample_count += count;
        }
    } while (!earmark_end_clip(&state));
    call(SYS_CLOSE, file, 0, 0);
    print(earmark_label_name(state.label));
    print("\n");
}

/* With QEMU's -icount, time is instructions. A loop of two instructions tells how many there are to a tick. */
static uint32_t instructions_per_second_of_audio(void) {
    uint32_t loops = RULER_LOOPS;
    const uint32_t start = SYSTICK_VALUE;
    __asm__ volatile("1: subs %0, #1\n bne 1b" : "+r"(loops) : : "cc");
    const uint64_t instructions = busy_ticks * 2 * RULER_LOOPS / ticks_since(start);
    return sample_count ? (uint32_t)(instructions * EARMARK_SAMPLE_RATE_HZ / sample_count) : 0;
}

static __attribute__((noinline)) void run(void) {
    SYSTICK_RELOAD = SYSTICK_MASK;
    SYSTICK_CONTROL = 5; /* on, at the processor's clock, with no interrupt */
    if (call(SYS_GET_CMDLINE, (uintptr_t)command_line, sizeof command_line, 0)) {
        print("the list of clips is too long\n");
        fail();
    }
    for (char *space = strchr(command_line, ' '); space;) { /* the first word is the image's name */
        char *path = space + 1;
        if ((space = strchr(path, ' '))) *space = '\0';
        classify(path);
    }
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
    for (;;) semihost(SYS_EXIT, (void *)EXIT_SUCCEEDED);
}

__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*reset)(void), (*nmi)(void), (*hard_fault)(void);
} VECTORS = {stack_top, reset, fail, fail};
