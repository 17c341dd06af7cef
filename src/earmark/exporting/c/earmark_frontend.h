/* From 16-bit mono samples at EARMARK_SAMPLE_RATE_HZ to the log-mel frames that the model was trained on. */
#ifndef EARMARK_FRONTEND_H
#define EARMARK_FRONTEND_H

#include <stdint.h>

#include "earmark_config.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    float decibels[EARMARK_MEL_BANDS]; /* the newest frame */
    float mean_square;                 /* of the newest frame, where full scale is 1 */
    float spectrum[EARMARK_FFT_SIZE + 2]; /* pairs of a real and an imaginary part */
    int16_t samples[EARMARK_FFT_SIZE];
    int sample_count;
} earmark_frontend;

void earmark_frontend_init(earmark_frontend *frontend);

/* Takes one sample. Returns 1 when it completes a frame. */
int earmark_frontend_push(earmark_frontend *frontend, int16_t sample);

/* Writes the newest frame as one row of the network's int8 input. */
void earmark_frontend_quantise(const earmark_frontend *frontend, int8_t row[EARMARK_MEL_BANDS]);

#ifdef __cplusplus
}
#endif

#endif
