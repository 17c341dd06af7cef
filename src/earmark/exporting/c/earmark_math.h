/* The few functions of libc and libm that are needed, so that there is no dependency and every target gives the same bits. */
#ifndef EARMARK_MATH_H
#define EARMARK_MATH_H

#include <stddef.h>
#include <stdint.h>

#define EARMARK_LN2 0.69314718f

typedef union {
    float value;
    uint32_t bits;
} earmark_float_bits;

/* The natural logarithm of a positive number, to about 1e-5. */
static inline float earmark_log(float x) {
    earmark_float_bits split = {x};
    int exponent = (int)(split.bits >> 23) - 127;
    split.bits = (split.bits & 0x007FFFFFu) | 0x3F800000u;
    float ratio = (split.value - 1.0f) / (split.value + 1.0f), square = ratio * ratio;
    float series = 1.0f + square * (1.0f / 3 + square * (1.0f / 5 + square * (1.0f / 7)));
    return (float)exponent * EARMARK_LN2 + 2.0f * ratio * series;
}

static inline float earmark_exp(float x) {
    x = x < -80.0f ? -80.0f : x > 80.0f ? 80.0f : x;
    int biased_exponent = (int)(x / EARMARK_LN2 + 127.5f);
    float rest = x - (float)(biased_exponent - 127) * EARMARK_LN2;
    earmark_float_bits power = {.bits = (uint32_t)biased_exponent << 23};
    return power.value * (1.0f + rest * (1.0f + rest * (0.5f + rest * (1.0f / 6 + rest * (1.0f / 24 + rest / 120)))));
}

static inline float earmark_sqrt(float x) { return earmark_exp(0.5f * earmark_log(x)); }

static inline void earmark_clear(void *memory, size_t size) {
    for (unsigned char *byte = memory; size--;) *byte++ = 0;
}

/* The nearest int8, saturating. */
static inline int8_t earmark_to_int8(float x) {
    return (int8_t)(x <= -128.0f ? -128 : x >= 127.0f ? 127 : (int)(x + 128.5f) - 128);
}

#endif
