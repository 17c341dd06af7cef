/* From 16-bit mono samples to scores and events. C99, with no heap and no dependency.
 * earmark_config.h gives the sample rate, labels, thresholds, rules, licence and EARMARK_NEEDS_FPU. */
#ifndef EARMARK_H
#define EARMARK_H

#include "earmark_frontend.h"

#ifdef __cplusplus
extern "C" {
#endif

#define EARMARK_OTHER (-1)

typedef struct {
    int label;
    int ended;                   /* 0 when the event is first known, 1 when it is over */
    int64_t onset_ms, offset_ms; /* from the first sample; until it has ended, offset_ms is how far it has come */
    float score;                 /* the highest so far */
} earmark_event;

/* The steps in which a class has stayed above its hold bar. */
typedef struct {
    uint32_t first_step, last_step, strong_steps;
    float score, evidence;
    uint8_t is_open, is_event, is_untold;
} earmark_run;

typedef struct {
    uint8_t newest_slot, pooled_rows;
    int8_t source_rows;
} earmark_progress;

typedef struct {
    /* Of the newest window, or of the whole clip once earmark_end_clip has returned 1. */
    float scores[EARMARK_CLASS_COUNT];
    int label; /* the best class, or EARMARK_OTHER if its score is below its threshold */

    /* The rest is the library's own. */
    earmark_frontend frontend;
    float mean_squares[EARMARK_WINDOW_FRAMES], clip_logits[EARMARK_CLASS_COUNT], clip_weight;
    int next_frame, embedding_count, repeating, finds_events, closing_samples, closing_frames;
    uint32_t step_count, end_step;
    int64_t frame_count, end_ms;
    earmark_run runs[EARMARK_CLASS_COUNT];
    float recent_mean_squares[EARMARK_MIRRORED_FRAMES];
    int16_t recent_frames[EARMARK_MIRRORED_FRAMES][EARMARK_MEL_BANDS];
    int16_t arena[EARMARK_ARENA_BYTES / 2];
    earmark_progress progress[EARMARK_LAYER_COUNT];
} earmark_state;

/* Starts a stream in which to find events, as `earmark detect` does. */
void earmark_init_events(earmark_state *state);

/* Starts a clip to label, or a stream of scores alone, as `model.timeline` gives them. */
void earmark_init(earmark_state *state);

/* Takes one sample. Returns 1 when there are new scores, which is every EARMARK_STEP_FRAMES frames.
 * One call in EARMARK_HOP_SAMPLES does a frame's work, so do not call it from an interrupt. After earmark_init_events,
 * the first call that returns 1 does a whole window's work. */
int earmark_push(earmark_state *state, int16_t sample);

/* Writes the next start or end of an event and returns 1, or returns 0 if there is none.
 * Each time that earmark_push returns 1, call this until it returns 0. */
int earmark_next_event(earmark_state *state, earmark_event *event);

/* Ends a stream that earmark_init_events started. earmark_next_event then gives the remaining starts and ends. */
void earmark_end_events(earmark_state *state);

/* Gives one label to all that was pushed since earmark_init, as `earmark classify` does, and returns 1.
 * A clip shorter than a window is repeated: while this returns 0, push the clip again. */
int earmark_end_clip(earmark_state *state);

/* In UTF-8; "other" for EARMARK_OTHER. */
const char *earmark_label_name(int label);

#ifdef __cplusplus
}
#endif

#endif
