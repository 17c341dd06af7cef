#include "earmark_frontend.h"

#include <string.h>

#include "earmark_math.h"
#include "earmark_tables.h"

void earmark_frontend_init(earmark_frontend *frontend) {
    memset(frontend, 0, sizeof *frontend);
    frontend->sample_count = EARMARK_FFT_SIZE / 2; /* the first frame is centred on the first sample */
}

/* A radix-2 FFT of the windowed samples, decimated in time. */
static void transform(earmark_frontend *frontend) {
    float *real = frontend->real, *imaginary = frontend->imaginary;
    for (int at = 0, reversed = 0; at < EARMARK_FFT_SIZE; at++) {
        real[reversed] = WINDOW[at] * (float)frontend->samples[at];
        imaginary[at] = 0.0f;
        int bit = EARMARK_FFT_SIZE / 2;
        for (; reversed & bit; bit /= 2) reversed ^= bit;
        reversed |= bit;
    }
    for (int half = 1; half < EARMARK_FFT_SIZE; half *= 2) {
        for (int turn = 0; turn < half; turn++) {
            int angle = turn * (EARMARK_FFT_SIZE / 2 / half), from_quarter = angle - EARMARK_FFT_SIZE / 4;
            float cosine = COSINES[angle], sine = COSINES[from_quarter < 0 ? -from_quarter : from_quarter];
            for (int even = turn; even < EARMARK_FFT_SIZE; even += 2 * half) {
                int odd = even + half;
                float turned_real = real[odd] * cosine + imaginary[odd] * sine;
                float turned_imaginary = imaginary[odd] * cosine - real[odd] * sine;
                real[odd] = real[even] - turned_real;
                imaginary[odd] = imaginary[even] - turned_imaginary;
                real[even] += turned_real;
                imaginary[even] += turned_imaginary;
            }
        }
    }
}

static void sum_bands(earmark_frontend *frontend) {
    const float *weight = BIN_WEIGHTS, *real = frontend->real, *imaginary = frontend->imaginary;
    frontend->mean_square = 0.0f;
    for (int band = 0; band < EARMARK_MEL_BANDS; band++) {
        float power = 0.0f;
        for (int bin = BAND_FIRST_BINS[band]; bin < BAND_FIRST_BINS[band] + BAND_BIN_COUNTS[band]; bin++)
            power += *weight++ * (real[bin] * real[bin] + imaginary[bin] * imaginary[bin]);
        if (power < EARMARK_FLOOR_POWER) power = EARMARK_FLOOR_POWER;
        frontend->decibels[band] = 4.3429448f * earmark_log(power);
        frontend->mean_square += BAND_POWER_WEIGHTS[band] * power;
    }
}

int earmark_frontend_push(earmark_frontend *frontend, int16_t sample) {
    frontend->samples[frontend->sample_count++] = sample;
    if (frontend->sample_count < EARMARK_FFT_SIZE) return 0;
    transform(frontend);
    sum_bands(frontend);
    frontend->sample_count = EARMARK_FFT_SIZE - EARMARK_HOP_SAMPLES;
    memmove(frontend->samples, frontend->samples + EARMARK_HOP_SAMPLES, (size_t)frontend->sample_count * sizeof sample);
    return 1;
}

void earmark_frontend_quantise(const earmark_frontend *frontend, int8_t row[EARMARK_MEL_BANDS]) {
    for (int band = 0; band < EARMARK_MEL_BANDS; band++)
        row[band] = earmark_to_int8(frontend->decibels[band] / EARMARK_INPUT_SCALE + EARMARK_INPUT_ZERO_POINT);
}
