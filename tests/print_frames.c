/* From int16 samples on standard input to float frames on standard output. */
#include <stdio.h>

#include "earmark_frontend.h"

int main(void) {
    static earmark_frontend frontend;
    earmark_frontend_init(&frontend);
    for (int16_t sample; fread(&sample, sizeof sample, 1, stdin);)
        if (earmark_frontend_push(&frontend, sample)) fwrite(frontend.decibels, sizeof frontend.decibels, 1, stdout);
    return 0;
}
