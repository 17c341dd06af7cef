#include "earmark_frontend.h"

#include "earmark_math.h"
#include "earmark_tables.h"

#define POINTS (EARMARK_FFT_SIZE / 2)

void earmark_frontend_init(earmark_frontend *frontend) {
    earmark_clear(frontend, sizeof *frontend);
    frontend->sample_count = EARMARK_FFT_SIZE / 2; /* the first frame is centred on the first sample */
}

/* `angle` is in EARMARK_FFT_SIZE parts of a turn, up to half a turn. */
static float sine_of(int angle) { return COSINES[angle < POINTS / 2 ? POINTS / 2 - angle : angle - POINTS / 2]; }

/* Takes each two windowed samples as one complex point, in bit-reversed order. */
static void load_points(earmark_frontend *frontend) {
    for (int at = 0, reversed = 0; at < EARMARK_FFT_SIZE; at += 2) {
        frontend->spectrum[2 * reversed] = WINDOW[at] * (float)frontend->samples[at];
        frontend->spectrum[2 * reversed + 1] = WINDOW[at + 1] * (float)frontend->samples[at + 1];
        int bit = POINTS / 2;
        for (; reversed & bit; bit >>= 1) reversed ^= bit;
        reversed |= bit;
    }
}

/* A radix-2 FFT, decimated in time. */
static void transform(float *points) {
    for (int half = 1; half < POINTS; half *= 2) {
        for (int turn = 0; turn < half; turn++) {
            const float cosine = COSINES[turn * (POINTS / half)], sine = sine_of(turn * (POINTS / half));
            for (int at = 2 * turn; at < 2 * POINTS; at += 4 * half) {
                float *even = points + at, *odd = even + 2 * half;
                const float real = even[0], turned_real = odd[0] * cosine + odd[1] * sine;
                const float imaginary = even[1], turned_imaginary = odd[1] * cosine - odd[0] * sine;
                even[0] = real + turned_real;
                even[1] = imaginary + turned_imaginary;
                odd[0] = real - turned_real;
                odd[1] = imaginary - turned_imaginary;
            }
        }
    }
}

/* Untangles the spectra of the even and the odd samples, and leaves each bin's power in place of its real part. */
static void to_power(float *points) {
    points[2 * POINTS] = points[0];
    points[2 * POINTS + 1] = points[1];
    for (int bin = 0; bin <= POINTS / 2; bin++) {
        float *low = points + 2 * bin, *high = points + 2 * (POINTS - bin);
        const float even_real = low[0] + high[0], even_imaginary = low[1] - high[1];
        const float odd_real = low[1] + high[1], odd_imaginary = high[0] - low[0];
        const float turned_real = odd_real * COSINES[bin] + odd_imaginary * sine_of(bin);
        const float turned_imaginary = odd_imaginary * COSINES[bin] - odd_real * sine_of(bin);
        const float low_real = even_real + turned_real, low_imaginary = even_imaginary + turned_imaginary;
        const float high_real = even_real - turned_real, high_imaginary = even_imaginary - turned_imaginary;
        low[0] = 0.25f * (low_real * low_real + low_imaginary * low_imaginary);
        high[0] = 0.25f * (high_real * high_real + high_imaginary * high_imaginary);
    }
}

static void sum_bands(earmark_frontend *frontend) {
    const float *weight = BIN_WEIGHTS;
    frontend->mean_square = 0.0f;
    for (int band = 0; band < EARMARK_MEL_BANDS; band++) {
        float power = 0.0f;
        for (int bin = BAND_FIRST_BINS[band]; bin < BAND_FIRST_BINS[band] + BAND_BIN_COUNTS[band]; bin++)
            power += *weight++ * frontend->spectrum[2 * bin];
        if (power < EARMARK_FLOOR_POWER) power = EARMARK_FLOOR_POWER;
        frontend->decibels[band] = 4.3429448f * earmark_log(power);
        frontend->mean_square += BAND_POWER_WEIGHTS[band] * power;
    }
}

int earmark_frontend_push(earmark_frontend *frontend, int16_t sample) {
    frontend->samples[frontend->sample_count++] = sample;
    if (frontend->sample_count < EARMARK_FFT_SIZE) return 0;
    load_points(frontend);
    transform(frontend->spectrum);
    to_power(frontend->spectrum);
    sum_bands(frontend);
    frontend->sample_count = EARMARK_FFT_SIZE - EARMARK_HOP_SAMPLES;
    for (int at = 0; at < frontend->sample_count; at++) frontend->samples[at] = frontend->samples[at + EARMARK_HOP_SAMPLES];
    return 1;
}

void earmark_frontend_quantise(const earmark_frontend *frontend, int8_t row[EARMARK_MEL_BANDS]) {
    for (int band = 0; band < EARMARK_MEL_BANDS; band++)
        row[band] = earmark_to_int8(frontend->decibels[band] / EARMARK_INPUT_SCALE + EARMARK_INPUT_ZERO_POINT);
}
