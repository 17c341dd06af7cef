/* From frames to embeddings, one row of time at once, with 8-bit weights and 16-bit values. Part of earmark.c. */
#include "earmark.h"
#include "earmark_dot.h"

#define MAX_KERNEL_ROWS 3

typedef enum { FRAMES, THIN, CONV, DEPTHWISE, ADD } layer_kind;

/* A layer keeps its newest output rows in a ring of slots. A row is bands x channels, between margins of zeros. */
typedef struct {
    layer_kind kind;
    uint8_t source, addend; /* layer numbers */
    uint8_t addend_age;
    uint8_t kernel_rows, kernel_bands, row_stride, band_stride, band_padding;
    uint8_t pool_rows, pool_bands; /* a maximum is taken as the values are stored */
    uint8_t slots;
    uint16_t at, slot_size; /* in the arena; `at` is past the first margin */
    uint16_t bands, channels;
    int16_t lowest; /* 0 for a ReLU */
    int16_t source_gain, addend_gain;
    const int8_t *weights;
    const int16_t *fine_weights; /* of 12 bits, for filters that hear one channel */
    const int32_t *factors, *bias; /* a sum x its factor / 2^32 + its bias is in the output's units */
} layer;

#include "earmark_weights.h"

/* `age` is 0 for the newest row. */
static int16_t *row_of(earmark_state *state, int number, int age) {
    const layer *self = &LAYERS[number];
    const int slot = state->progress[number].newest_slot - age;
    return state->arena + self->at + (slot < 0 ? slot + self->slots : slot) * self->slot_size;
}

static int16_t *start_row(earmark_state *state, int number) {
    if (++state->progress[number].newest_slot == LAYERS[number].slots) state->progress[number].newest_slot = 0;
    return row_of(state, number, 0);
}

EARMARK_INLINE int16_t clamp(int32_t value, int32_t lowest) {
    return (int16_t)(value < lowest ? lowest : value > INT16_MAX ? INT16_MAX : value);
}

EARMARK_INLINE int32_t rescale(int32_t sum, int32_t factor) {
    return (int32_t)(((int64_t)sum * factor + INT64_C(0x80000000)) >> 32);
}

/* With `pooling`, the output holds values that it must not go below. */
EARMARK_INLINE void store_four(const layer *self, int channel, const int32_t sums[4], int pooling, int16_t *output) {
    const int32_t *factors = self->factors + channel, *bias = self->bias + channel, lowest = self->lowest;
    output[0] = clamp(rescale(sums[0], factors[0]) + bias[0], pooling ? output[0] : lowest);
    output[1] = clamp(rescale(sums[1], factors[1]) + bias[1], pooling ? output[1] : lowest);
    output[2] = clamp(rescale(sums[2], factors[2]) + bias[2], pooling ? output[2] : lowest);
    output[3] = clamp(rescale(sums[3], factors[3]) + bias[3], pooling ? output[3] : lowest);
}

/* `offset` is where the kernel starts in each row. */
static void convolve_band(const layer *self, const int16_t *const rows[], int offset, int pooling, int16_t *output) {
    const int count = self->kernel_bands * LAYERS[self->source].channels;
    const int8_t *weights = self->weights;
    for (int channel = 0; channel < self->channels; channel += 4, output += 4) {
        int32_t sums[4] = {0, 0, 0, 0};
        for (int row = 0; row < self->kernel_rows; row++, weights += 4 * count)
            earmark_dot(rows[row] + offset, weights, count, sums);
        store_four(self, channel, sums, pooling, output);
    }
}

static void convolve(const layer *self, const int16_t *const rows[], int pooling, int16_t *output) {
    for (int band = 0; band < self->bands * self->pool_bands; band++)
        convolve_band(self, rows, (band * self->band_stride - self->band_padding) * LAYERS[self->source].channels,
                      pooling || band % self->pool_bands, output + band / self->pool_bands * self->channels);
}

/* From one channel, as the frames are, to four at a time. */
static void convolve_thin(const layer *self, const int16_t *const rows[], int16_t *output) {
    for (int band = 0; band < self->bands; band++) {
        const int16_t *weights = self->fine_weights;
        for (int channel = 0; channel < self->channels; channel += 4, output += 4) {
            int32_t sums[4] = {0, 0, 0, 0};
            for (int row = 0; row < self->kernel_rows; row++) {
                const int16_t *input = rows[row] + band * self->band_stride - self->band_padding;
                for (const int16_t *const end = input + self->kernel_bands; input != end; input++, weights += 4) {
                    sums[0] += (int32_t)*input * weights[0];
                    sums[1] += (int32_t)*input * weights[1];
                    sums[2] += (int32_t)*input * weights[2];
                    sums[3] += (int32_t)*input * weights[3];
                }
            }
            store_four(self, channel, sums, 0, output);
        }
    }
}

/* Each channel on its own, along time. */
static void filter(const layer *self, const int16_t *const rows[], int16_t *output) {
    for (int at = 0; at < self->bands * self->channels; at++) {
        const int channel = at % self->channels;
        int32_t sum = 0;
        for (int row = 0; row < self->kernel_rows; row++)
            sum += (int32_t)rows[row][at] * self->fine_weights[channel * self->kernel_rows + row];
        output[at] = clamp(rescale(sum, self->factors[channel]) + self->bias[channel], self->lowest);
    }
}

static void add(const layer *self, const int16_t *source, const int16_t *addend, int16_t *output) {
    for (int at = 0; at < self->bands * self->channels; at++) {
        const int32_t sum = (int32_t)source[at] * self->source_gain + (int32_t)addend[at] * self->addend_gain;
        output[at] = clamp((sum + (1 << (EARMARK_GAIN_BITS - 1))) >> EARMARK_GAIN_BITS, self->lowest);
    }
}

/* Takes note of a new row of the layer's source. Returns 1 if that completes a row of its own. */
static int advance_layer(earmark_state *state, int number) {
    const layer *self = &LAYERS[number];
    earmark_progress *progress = &state->progress[number];
    if (++progress->source_rows < self->kernel_rows) return 0;
    progress->source_rows = (int8_t)(progress->source_rows - self->row_stride);
    const int16_t *rows[MAX_KERNEL_ROWS] = {0};
    for (int row = 0; row < self->kernel_rows; row++) rows[row] = row_of(state, self->source, self->kernel_rows - 1 - row);
    int16_t *output = progress->pooled_rows ? row_of(state, number, 0) : start_row(state, number);
    if (self->kind == CONV) convolve(self, rows, progress->pooled_rows, output);
    else if (self->kind == THIN) convolve_thin(self, rows, output);
    else if (self->kind == DEPTHWISE) filter(self, rows, output);
    else add(self, rows[0], row_of(state, self->addend, self->addend_age), output);
    progress->pooled_rows = (uint8_t)((progress->pooled_rows + 1) % self->pool_rows);
    return !progress->pooled_rows;
}

/* Passes a frame down the layers. Returns 1 if the last has a new embedding. */
static int encode(earmark_state *state, const int16_t frame[EARMARK_MEL_BANDS]) {
    uint8_t has_new_row[EARMARK_LAYER_COUNT] = {1};
    int16_t *input = start_row(state, 0);
    for (int band = 0; band < EARMARK_MEL_BANDS; band++) input[band] = frame[band];
    for (int number = 1; number < EARMARK_LAYER_COUNT; number++)
        has_new_row[number] = has_new_row[LAYERS[number].source] && advance_layer(state, number);
    return has_new_row[EARMARK_LAYER_COUNT - 1];
}
