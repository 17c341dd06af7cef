/* The loop in which nearly all the time goes: four output channels' sums over `count` inputs, a multiple of four.
 * The weights come sixteen at a time, four for each channel, in the order 0, 2, 1, 3 in which SXTB16 unpacks them.
 * Both forms add the same integers. Define EARMARK_PLAIN_C to do without the DSP instructions. */
#ifndef EARMARK_DOT_H
#define EARMARK_DOT_H

#include <stdint.h>

#ifdef __GNUC__
#define EARMARK_INLINE static inline __attribute__((always_inline)) /* even where, as on Arduino, the build is for size */
#else
#define EARMARK_INLINE static inline
#endif

#if defined(__GNUC__) && defined(__ARM_FEATURE_DSP) && defined(__ARM_FEATURE_UNALIGNED) && defined(__thumb2__) && \
    defined(__ARMEL__) && !defined(EARMARK_PLAIN_C)

#define EARMARK_WORD_ALIGNED __attribute__((aligned(4)))

#define EARMARK_FOUR_PRODUCTS(sum, weights)              \
    "sxtb16 %[pair], %[" weights "]\n"                   \
    "smlad %[" sum "], %[pair], %[early], %[" sum "]\n"  \
    "sxtb16 %[pair], %[" weights "], ror #8\n"           \
    "smlad %[" sum "], %[pair], %[late], %[" sum "]\n"

/* In assembly, since the GCC 7 of Arduino's Mbed core has no intrinsics for these. */
EARMARK_INLINE void earmark_dot(const int16_t *input, const int8_t *weights, int count, int32_t sums[4]) {
    const int16_t *const end = input + count;
    int32_t early, late, first, second, pair;
    __asm__("1: ldr %[early], [%[input]], #4\n"
            "ldr %[late], [%[input]], #4\n"
            "ldrd %[first], %[second], [%[weights]], #8\n"
            EARMARK_FOUR_PRODUCTS("sum0", "first") EARMARK_FOUR_PRODUCTS("sum1", "second")
            "ldrd %[first], %[second], [%[weights]], #8\n"
            EARMARK_FOUR_PRODUCTS("sum2", "first") EARMARK_FOUR_PRODUCTS("sum3", "second")
            "cmp %[input], %[end]\n"
            "bne 1b"
            : [sum0] "+&r"(sums[0]), [sum1] "+&r"(sums[1]), [sum2] "+&r"(sums[2]), [sum3] "+&r"(sums[3]),
              [input] "+&r"(input), [weights] "+&r"(weights), [early] "=&r"(early), [late] "=&r"(late),
              [first] "=&r"(first), [second] "=&r"(second), [pair] "=&r"(pair)
            : [end] "r"(end)
            : "cc", "memory");
}

#else

#define EARMARK_WORD_ALIGNED

EARMARK_INLINE void earmark_dot(const int16_t *input, const int8_t *weights, int count, int32_t sums[4]) {
    int32_t sum0 = sums[0], sum1 = sums[1], sum2 = sums[2], sum3 = sums[3];
    for (const int16_t *const end = input + count; input != end; input += 4, weights += 16) {
        const int32_t a = input[0], b = input[2], c = input[1], d = input[3];
        sum0 += a * weights[0] + b * weights[1] + c * weights[2] + d * weights[3];
        sum1 += a * weights[4] + b * weights[5] + c * weights[6] + d * weights[7];
        sum2 += a * weights[8] + b * weights[9] + c * weights[10] + d * weights[11];
        sum3 += a * weights[12] + b * weights[13] + c * weights[14] + d * weights[15];
    }
    sums[0] = sum0, sums[1] = sum1, sums[2] = sum2, sums[3] = sum3;
}

#endif

#endif
