/* The network, a row of time at once. Each layer keeps only the few rows that its kernel spans. */
#include "earmark.h"

#include <string.h>

#include "earmark_math.h"

typedef enum { CONV, DEPTHWISE, MAX_POOL, MEAN_POOL, MIDDLE, ADD } layer_kind;

/* Rows are bands x channels of int8. A ReLU is an output_zero of -128, where the result saturates. */
typedef struct {
    layer_kind kind;
    int8_t source, addend;       /* layer numbers; -1 is the front end */
    uint16_t rows_at, output_at; /* in the arena */
    uint16_t bands, channels, output_bands, output_channels;
    uint8_t kernel_rows, kernel_bands, row_stride, band_stride, band_padding;
    int8_t source_zero, output_zero;
    float source_scale, output_scale;
    const int8_t *weights; /* kernel rows x kernel bands x channels x output channels */
    const int32_t *bias;
    const float *factors; /* from each channel's sum to the output's scale */
} layer;

#include "earmark_weights.h"

static int8_t requantise(const layer *self, int channel, int32_t sum) {
    return earmark_to_int8(((float)sum + (float)self->bias[channel]) * self->factors[channel] + self->output_zero);
}

/* Four output channels share each load of an input. Padding stands for zero, so it is skipped. */
static void convolve_band(const layer *self, const int8_t *rows, int band, int8_t *output) {
    const int channels = self->channels, outputs = self->output_channels, zero = self->source_zero;
    const int start = band * self->band_stride - self->band_padding, first = start < 0 ? 0 : start;
    const int end = start + self->kernel_bands > self->bands ? self->bands : start + self->kernel_bands;
    for (int channel = 0; channel < outputs; channel += 4) {
        int32_t sum0 = 0, sum1 = 0, sum2 = 0, sum3 = 0;
        for (int row = 0; row < self->kernel_rows; row++) {
            const int8_t *input = rows + (row * self->bands + first) * channels;
            const int8_t *const stop = input + (end - first) * channels;
            const int8_t *weight = self->weights + (row * self->kernel_bands + first - start) * channels * outputs + channel;
            for (;; weight += outputs) {
                const int32_t value = *input++ - zero;
                sum0 += value * weight[0];
                sum1 += value * weight[1];
                sum2 += value * weight[2];
                sum3 += value * weight[3];
                if (input == stop) break;
            }
        }
        const int32_t sums[4] = {sum0, sum1, sum2, sum3};
        for (int lane = 0; lane < 4 && channel + lane < outputs; lane++)
            output[channel + lane] = requantise(self, channel + lane, sums[lane]);
    }
}

/* The layers in which each channel stays on its own. `cell` is its value in the kernel's first row and band. */
static int8_t filter_channel(const layer *self, const int8_t *cell, int channel) {
    const int row_size = self->bands * self->channels, count = self->kernel_rows * self->kernel_bands;
    if (self->kind == MIDDLE) return cell[row_size];
    int32_t sum = 0;
    int8_t highest = INT8_MIN;
    for (int at = 0; at < count; at++) {
        const int8_t value = cell[at / self->kernel_bands * row_size + at % self->kernel_bands * self->channels];
        sum += (value - self->source_zero) * (self->kind == DEPTHWISE ? self->weights[at * self->channels + channel] : 1);
        highest = value > highest ? value : highest;
    }
    if (self->kind == DEPTHWISE) return requantise(self, channel, sum);
    if (self->kind == MAX_POOL) return highest;
    return earmark_to_int8((float)sum / (float)count * self->source_scale / self->output_scale + self->output_zero);
}

static float output_value(const layer *self, const int8_t *arena, int at) {
    return (float)(arena[self->output_at + at] - self->output_zero) * self->output_scale;
}

static void compute_row(const layer *self, int8_t *arena) {
    const int8_t *rows = arena + self->rows_at;
    for (int band = 0; band < self->output_bands; band++) {
        int8_t *output = arena + self->output_at + band * self->output_channels;
        if (self->kind == CONV) {
            convolve_band(self, rows, band, output);
            continue;
        }
        for (int channel = 0; channel < self->channels; channel++) {
            const int at = band * self->band_stride * self->channels + channel;
            if (self->kind == ADD) {
                float sum = output_value(&LAYERS[self->source], arena, at) + output_value(&LAYERS[self->addend], arena, at);
                output[channel] = earmark_to_int8(sum / self->output_scale + self->output_zero);
            } else {
                output[channel] = filter_channel(self, rows + at, channel);
            }
        }
    }
}

/* Passes the frame at the start of the arena down the layers. Returns 1 if it reached the last. */
static int run_layers(earmark_state *state) {
    uint8_t has_new_row[EARMARK_LAYER_COUNT] = {0};
    for (int number = 0; number < EARMARK_LAYER_COUNT; number++) {
        const layer *self = &LAYERS[number];
        if (self->source >= 0 && !has_new_row[self->source]) continue;
        const size_t row_size = (size_t)self->bands * self->channels;
        int8_t *rows = state->arena + self->rows_at;
        uint8_t *count = &state->row_counts[number];
        memcpy(rows + *count * row_size, state->arena + (self->source < 0 ? 0 : LAYERS[self->source].output_at), row_size);
        if (++*count < self->kernel_rows) continue;
        compute_row(self, state->arena);
        has_new_row[number] = 1;
        *count = (uint8_t)(*count - self->row_stride);
        memmove(rows, rows + self->row_stride * row_size, *count * row_size);
    }
    return has_new_row[EARMARK_LAYER_COUNT - 1];
}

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
    for (int label = 0; label < EARMARK_CLASS_COUNT; label++)
        state->scores[label] = 1.0f / (1.0f + earmark_exp(-state->scores[label]));
    state->label = state->scores[best] >= thresholds[best] ? best : EARMARK_OTHER;
}

static void score_window(earmark_state *state) {
    static const float faint_mean_squares[] = EARMARK_FAINT_MEAN_SQUARES;
    float mean_square = 0.0f;
    for (int frame = 0; frame < EARMARK_WINDOW_FRAMES; frame++) mean_square += state->mean_squares[frame];
    mean_square /= EARMARK_WINDOW_FRAMES;
    for (int label = 0; label < EARMARK_CLASS_COUNT; label++)
        state->scores[label] = output_value(&LAYERS[EARMARK_LAYER_COUNT - 1], state->arena, label);
    const float penalty = mean_square < faint_mean_squares[best_class(state)] ? EARMARK_FAINT_PENALTY : 0.0f;
    const float weight = earmark_exp(0.5f * earmark_log(mean_square)); /* loud windows count for more in a clip */
    for (int label = 0; label < EARMARK_CLASS_COUNT; label++) {
        state->scores[label] -= penalty;
        state->clip_logits[label] += weight * state->scores[label];
    }
    state->clip_weight += weight;
    decide(state);
}

void earmark_init(earmark_state *state) {
    memset(state, 0, sizeof *state);
    state->label = EARMARK_OTHER;
    earmark_frontend_init(&state->frontend);
}

int earmark_push(earmark_state *state, int16_t sample) {
    if (state->repeating && state->clip_weight > 0.0f) return 0; /* a short clip fills one window and no more */
    if (!earmark_frontend_push(&state->frontend, sample)) return 0;
    state->mean_squares[state->next_frame] = state->frontend.mean_square;
    state->next_frame = (state->next_frame + 1) % EARMARK_WINDOW_FRAMES;
    earmark_frontend_quantise(&state->frontend, state->arena);
    if (!run_layers(state)) return 0;
    score_window(state);
    return 1;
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
