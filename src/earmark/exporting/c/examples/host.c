/* Reads raw 16-bit little-endian mono samples at EARMARK_SAMPLE_RATE_HZ.
 *   host CLIP...   prints a label and every class's score for each file
 *   host           does so for each window of standard input, after the time at which the window ends
 *   host --events  prints each start and end in standard input: which it is, the onset, offset, score and label */
#include <stdio.h>
#include <string.h>

#include "earmark.h"

static earmark_state state;

static int read_sample(FILE *file, int16_t *sample) {
    const int low = getc(file), high = getc(file);
    *sample = (int16_t)(low + 256 * (high < 128 ? high : high - 256));
    return high != EOF;
}

static void print_result(void) {
    fputs(earmark_label_name(state.label), stdout);
    for (int label = 0; label < EARMARK_CLASS_COUNT; label++) printf("\t%.6g", (double)state.scores[label]);
    putchar('\n');
    fflush(stdout);
}

static int classify(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file) {
        perror(path);
        return 1;
    }
    earmark_init(&state);
    do {
        rewind(file);
        for (int16_t sample; read_sample(file, &sample);) earmark_push(&state, sample);
    } while (!ferror(file) && !earmark_end_clip(&state));
    const int failed = ferror(file) != 0;
    if (failed) perror(path);
    else print_result();
    fclose(file);
    return failed;
}

static void follow(FILE *stream) {
    double sample_count = 0;
    earmark_init(&state);
    for (int16_t sample; read_sample(stream, &sample); sample_count++) {
        if (!earmark_push(&state, sample)) continue;
        printf("%.2f\t", sample_count / EARMARK_SAMPLE_RATE_HZ);
        print_result();
    }
}

static void print_events(void) {
    for (earmark_event event; earmark_next_event(&state, &event); fflush(stdout))
        printf("%s\t%.3f\t%.3f\t%.3f\t%s\n", event.ended ? "end" : "start", (double)event.onset_ms / 1000,
               (double)event.offset_ms / 1000, (double)event.score, earmark_label_name(event.label));
}

static int detect(FILE *stream) {
    earmark_init_events(&state);
    for (int16_t sample; read_sample(stream, &sample);)
        if (earmark_push(&state, sample)) print_events();
    earmark_end_events(&state);
    print_events();
    if (ferror(stream)) perror("standard input");
    return ferror(stream) != 0;
}

int main(int argc, char **argv) {
    int status = 0;
    if (argc == 2 && !strcmp(argv[1], "--events")) return detect(stdin);
    if (argc == 1) follow(stdin);
    for (int at = 1; at < argc; at++) status |= classify(argv[at]);
    return status;
}
