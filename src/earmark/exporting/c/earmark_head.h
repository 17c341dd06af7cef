/* From the newest embeddings to logits, and from logits to scores and a label. Part of earmark.c. */
#include "earmark_encoder.h"
#include "earmark_math.h"

static float sigmoid(float logit) { return 1.0f / (1.0f + earmark_exp(-logit)); }

static int best_class(const earmark_state *state) {
    int best = 0;
    for (int label = 0; label < EARMARK_CLASS_COUNT; label++)
        if (state->scores[label] > state->scores[best]) best = label;
    return best;
}

/* Turns the logits in state->scores into scores and a label. */
static void decide(earmark_state *state) {
    static const float thresholds[] = EARMARK_THRESHOLDS;
    const int best = best_class(state);
    for (int label = 0; label < EARMARK_CLASS_COUNT; label++) state->scores[label] = sigmoid(state->scores[label]);
    state->label = state->scores[best] >= thresholds[best] ? best : EARMARK_OTHER;
}

/* Writes the window's logits to state->scores, from the mean and the maximum of its embeddings. */
static void apply_window_head(earmark_state *state, float mean_square) {
    static const float faint_mean_squares[] = EARMARK_FAINT_MEAN_SQUARES;
    const layer *last = &LAYERS[EARMARK_LAYER_COUNT - 1];
    for (int label = 0; label < EARMARK_CLASS_COUNT; label++) state->scores[label] = WINDOW_BIAS[label];
    for (int channel = 0; channel < last->channels; channel++) {
        int32_t sum = 0, highest = INT16_MIN;
        for (int slot = 0; slot < EARMARK_POOLED_STEPS; slot++) {
            const int32_t value = state->arena[last->at + slot * last->slot_size + channel];
            sum += value;
            if (value > highest) highest = value;
        }
        for (int label = 0, at = channel * EARMARK_CLASS_COUNT; label < EARMARK_CLASS_COUNT; label++, at++)
            state->scores[label] += (float)sum * SUM_WEIGHTS[at] + (float)highest * MAX_WEIGHTS[at];
    }
    /* The encoder cannot hear level, so a window that is too faint for its best class counts as nothing. */
    if (mean_square < faint_mean_squares[best_class(state)])
        for (int label = 0; label < EARMARK_CLASS_COUNT; label++) state->scores[label] -= EARMARK_FAINT_PENALTY;
}

/* The window knows better what is sounding, and the newest embedding better when. Both must agree. */
static float step_score(earmark_state *state, int label) {
    const int size = LAYERS[EARMARK_LAYER_COUNT - 1].channels;
    const int16_t *embedding = row_of(state, EARMARK_LAYER_COUNT - 1, 0);
    float logit = FRAME_BIAS[label];
    for (int channel = 0; channel < size; channel++) logit += (float)embedding[channel] * FRAME_WEIGHTS[label * size + channel];
    return earmark_sqrt(state->scores[label] * sigmoid(logit));
}
