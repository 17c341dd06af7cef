/* Labels the raw clips named on the command line, which it reads through semihosting. In those named after --events it
 * finds events, and prints a checksum of every bit of their scores. On a board, push the microphone's samples instead. */
#include "emulated.h"

#include "earmark.h"
#include "earmark_math.h"

enum { SYS_OPEN = 1, SYS_CLOSE = 2, SYS_WRITE0 = 4, SYS_READ = 6, SYS_SEEK = 10, SYS_GET_CMDLINE = 21, SYS_EXIT = 24 };
enum { EXIT_SUCCEEDED = 0x20026, EXIT_FAILED = 0x20023 };

uint64_t busy_ticks, sample_count;

static earmark_state state;
static int16_t block[128];
static char command_line[1024];
static uint32_t checksum;

static int call(int operation, uintptr_t first, uintptr_t second, uintptr_t third) {
    uintptr_t arguments[] = {first, second, third};
    return semihost(operation, arguments);
}

static void print(const char *text) { semihost(SYS_WRITE0, text); }

static void print_number(uint32_t value, const char *after) {
    char digits[11] = "", *first = digits + 10;
    do *--first = (char)('0' + value % 10);
    while (value /= 10);
    print(first);
    print(after);
}

void print_figure(const char *name, uint32_t value) {
    print(name);
    print_number(value, "\n");
}

void leave(int succeeded) {
    for (;;) semihost(SYS_EXIT, (void *)(succeeded ? EXIT_SUCCEEDED : EXIT_FAILED));
}

static void add_to_checksum(float score) { checksum = checksum * 31 + (earmark_float_bits){score}.bits; }

static void print_events(void) {
    for (int label = 0; label < EARMARK_CLASS_COUNT; label++) add_to_checksum(state.scores[label]);
    for (earmark_event event; earmark_next_event(&state, &event);) {
        add_to_checksum(event.score);
        print(event.ended ? "end\t" : "start\t");
        print_number((uint32_t)event.onset_ms, " ms\t");
        print_number((uint32_t)event.offset_ms, " ms\t");
        print(earmark_label_name(event.label));
        print("\n");
    }
}

static void push_file(int file) {
    call(SYS_SEEK, file, 0, 0);
    for (int count; (count = (sizeof block - call(SYS_READ, file, (uintptr_t)block, sizeof block)) / 2) > 0;) {
        const uint32_t start = clock_ticks();
        for (int at = 0; at < count; at++)
            if (earmark_push(&state, block[at])) print_events();
        busy_ticks += (clock_ticks() - start) & TICK_MASK;
        sample_count += count;
    }
}

static void classify(int file) {
    earmark_init(&state);
    do push_file(file);
    while (!earmark_end_clip(&state));
    print(earmark_label_name(state.label));
    print("\n");
}

static void detect(int file) {
    checksum = 0;
    earmark_init_events(&state);
    push_file(file);
    earmark_end_events(&state);
    print_events();
    print_figure("checksum: ", checksum);
}

static char *end_of_word(char *word) {
    while (*word && *word != ' ') word++;
    return word;
}

void run_command_line(void) {
    void (*job)(int file) = classify;
    if (call(SYS_GET_CMDLINE, (uintptr_t)command_line, sizeof command_line, 0)) {
        print("the list of clips is too long\n");
        leave(0);
    }
    for (char *end = end_of_word(command_line), more = *end; more;) { /* the first word is the image's name */
        char *word = end + 1;
        end = end_of_word(word);
        more = *end;
        *end = '\0';
        if (word[0] == '-' && word[1] == '-') {
            job = detect;
            continue;
        }
        const int file = call(SYS_OPEN, (uintptr_t)word, 1, (uintptr_t)(end - word));
        if (file < 0) {
            print("cannot open a clip\n");
            leave(0);
        }
        job(file);
        call(SYS_CLOSE, file, 0, 0);
    }
}
