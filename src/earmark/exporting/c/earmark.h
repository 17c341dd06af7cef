/* From 16-bit mono samples to a score for each class. C99, with no heap and no dependency.
 * earmark_config.h gives the sample rate, labels, thresholds, licence and EARMARK_NEEDS_FPU. */
#ifndef EARMARK_H
#define EARMARK_H

#include "earmark_frontend.h"

#ifdef __cplusplus
extern "C" {
#endif

#define EARMARK_OTHER (-1)

typedef struct {
    /* Of the newest window, or of the whole clip once earmark_end_clip has returned 1. */
    float scores[EARMARK_CLASS_COUNT];
    int label; /* the best class, or EARMARK_OTHER if its score is below its threshold */

    /* The rest is the library's own. */
    earmark_frontend frontend;
    float mean_squares[EARMARK_WINDOW_FRAMES], clip_logits[EARMARK_CLASS_COUNT], clip_weight;
    int next_frame, repeating;
    uint8_t row_counts[EARMARK_LAYER_COUNT];
    int8_t arena[EARMARK_ARENA_BYTES];
} earmark_state;

void earmark_init(earmark_state *state);

/* Takes one sample. Returns 1 when there are new scores: after EARMARK_WINDOW_FRAMES frames, then every
 * EARMARK_STEP_FRAMES. One call in EARMARK_HOP_SAMPLES does a frame's work, so do not call it from an interrupt. */
int earmark_push(earmark_state *state, int16_t sample);

/* Gives one label to all that was pushed since earmark_init, as `earmark classify` does, and returns 1.
 * A clip shorter than a window is repeated: while this returns 0, push the clip again. */
int earmark_end_clip(earmark_state *state);

/* In UTF-8; "other" for EARMARK_OTHER. */
const char *earmark_label_name(int label);

#ifdef __cplusplus
}
#endif

#endif
