/* Leads each frame through the encoder, the head and the rules. */
#include "earmark.h"

#include "earmark_head.h"
#include "earmark_rules.h"

/* A step is scored once this many frames have come, from the one at its centre on. */
#define OPENING_FRAMES (EARMARK_EMBEDDING_FRAMES / 2 + 1)

static void score_window(earmark_state *state) {
    float mean_square = 0.0f;
    for (int frame = 0; frame < EARMARK_WINDOW_FRAMES; frame++) mean_square += state->mean_squares[frame];
    mean_square /= EARMARK_WINDOW_FRAMES;
    apply_window_head(state, mean_square);
    const float weight = earmark_sqrt(mean_square); /* loud windows count for more in a clip */
    for (int label = 0; label < EARMARK_CLASS_COUNT; label++) state->clip_logits[label] += weight * state->scores[label];
    state->clip_weight += weight;
    decide(state);
    if (!state->finds_events || state->step_count == state->end_step) return;
    for (int label = 0; label < EARMARK_CLASS_COUNT; label++)
        apply_rule(&state->runs[label], &RULES[label], state->step_count, step_score(state, label));
    state->step_count++;
}

/* Runs one of the recent frames. Returns 1 if it completes a window. */
static int run_frame(earmark_state *state, int64_t number) {
    const int slot = (int)(number % EARMARK_MIRRORED_FRAMES);
    state->mean_squares[state->next_frame] = state->recent_mean_squares[slot];
    state->next_frame = (state->next_frame + 1) % EARMARK_WINDOW_FRAMES;
    if (!encode(state, state->recent_frames[slot])) return 0;
    if (state->embedding_count < EARMARK_POOLED_STEPS && ++state->embedding_count < EARMARK_POOLED_STEPS) return 0;
    score_window(state);
    return 1;
}

/* Which of `count` frames lies `distance` beyond their edge, if they are mirrored again and again. 0 is the nearest. */
static int mirrored(int distance, int count) {
    distance %= 2 * count;
    return distance < count ? distance : 2 * count - 1 - distance;
}

/* Like `earmark detect`, this mirrors the first frames to give the first steps a past. */
static int run_opening(earmark_state *state) {
    const int count = (int)state->frame_count;
    int scored = 0;
    for (int distance = EARMARK_WINDOW_FRAMES - OPENING_FRAMES; distance--;) run_frame(state, mirrored(distance, count));
    for (int number = 0; number < count; number++) scored = run_frame(state, number);
    return scored;
}

static int take_frame(earmark_state *state) {
    const int slot = (int)(state->frame_count++ % EARMARK_MIRRORED_FRAMES);
    state->recent_mean_squares[slot] = state->frontend.mean_square;
    for (int band = 0; band < EARMARK_MEL_BANDS; band++) {
        const float units = state->frontend.decibels[band] * EARMARK_UNITS_PER_DB;
        state->recent_frames[slot][band] = (int16_t)(units < 0.0f ? units - 0.5f : units + 0.5f);
    }
    if (!state->finds_events || state->frame_count > OPENING_FRAMES) return run_frame(state, state->frame_count - 1);
    return state->frame_count == OPENING_FRAMES && run_opening(state);
}

void earmark_init(earmark_state *state) {
    earmark_clear(state, sizeof *state);
    state->label = EARMARK_OTHER;
    state->end_ms = INT64_MAX;
    state->end_step = UINT32_MAX;
    earmark_frontend_init(&state->frontend);
}

void earmark_init_events(earmark_state *state) {
    earmark_init(state);
    state->finds_events = 1;
}

int earmark_push(earmark_state *state, int16_t sample) {
    if (state->repeating && state->clip_weight > 0.0f) return 0; /* a short clip fills one window and no more */
    return earmark_frontend_push(&state->frontend, sample) && take_frame(state);
}

void earmark_end_events(earmark_state *state) {
    const int64_t samples = state->frame_count * EARMARK_HOP_SAMPLES + state->frontend.sample_count - EARMARK_FFT_SIZE / 2;
    if (!state->finds_events || !samples || state->end_ms != INT64_MAX) return;
    state->end_ms = to_ms(samples);
    state->end_step = (uint32_t)((samples - 1 + STEP_SAMPLES / 2) / STEP_SAMPLES + 1); /* the first that holds no sample */
    state->closing_samples = EARMARK_FFT_SIZE / 2;
    state->closing_frames = EARMARK_MIRRORED_FRAMES + 1;
}

/* The end of a stream is worked off a little at a time, so that each start and end is told before the next step:
 * silence completes the last frame, then the last frames are mirrored, and then the runs close. */
static void advance_closing(earmark_state *state) {
    if (state->closing_samples) {
        state->closing_samples--;
        earmark_push(state, 0);
        if (!state->closing_samples && state->frame_count < OPENING_FRAMES) run_opening(state);
    } else if (--state->closing_frames) {
        const int count = state->frame_count < EARMARK_MIRRORED_FRAMES ? (int)state->frame_count : EARMARK_MIRRORED_FRAMES;
        run_frame(state, state->frame_count - 1 - mirrored(EARMARK_MIRRORED_FRAMES - state->closing_frames, count));
    } else {
        for (int label = 0; label < EARMARK_CLASS_COUNT; label++)
            if (state->runs[label].is_open) close_run(&state->runs[label]);
    }
}

int earmark_next_event(earmark_state *state, earmark_event *event) {
    for (;; advance_closing(state)) {
        for (int label = 0; label < EARMARK_CLASS_COUNT; label++) {
            if (!state->runs[label].is_untold) continue;
            state->runs[label].is_untold = 0;
            describe_run(&state->runs[label], label, state->end_ms, event);
            return 1;
        }
        if (!state->closing_frames) return 0;
    }
}

int earmark_end_clip(earmark_state *state) {
    for (int at = 0; at < EARMARK_FFT_SIZE / 2; at++) earmark_push(state, 0);
    if (!(state->clip_weight > 0.0f)) {
        state->repeating = 1;
        earmark_frontend_init(&state->frontend);
        return 0;
    }
    for (int label = 0; label < EARMARK_CLASS_COUNT; label++)
        state->scores[label] = state->clip_logits[label] / state->clip_weight;
    decide(state);
    return 1;
}

const char *earmark_label_name(int label) {
    static const char *const names[] = EARMARK_LABELS;
    return label >= 0 && label < EARMARK_CLASS_COUNT ? names[label] : "other";
}
