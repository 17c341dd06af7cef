/* From each step's scores to events, by the rules of `earmark detect`. Part of earmark.c.
 * A run lasts while a class's score stays above its hold bar, bridging short gaps. It becomes an event once enough of
 * its steps have reached the threshold, or once their scores above the bar add up to enough evidence. */
#include "earmark.h"

#define STEP_SAMPLES ((int64_t)EARMARK_STEP_FRAMES * EARMARK_HOP_SAMPLES)

typedef struct {
    float threshold, hold_bar, evidence;
    uint32_t needed_steps, gap_steps;
} rule;

static const rule RULES[EARMARK_CLASS_COUNT] = EARMARK_RULES;

static void close_run(earmark_run *run) {
    run->is_open = 0;
    run->is_untold = run->is_event;
}

static void apply_rule(earmark_run *run, const rule *self, uint32_t step, float score) {
    if (score < self->hold_bar) {
        if (run->is_open && step - run->last_step > self->gap_steps) close_run(run);
        return;
    }
    if (!run->is_open) *run = (earmark_run){.first_step = step, .is_open = 1};
    run->last_step = step;
    if (score > run->score) run->score = score;
    run->strong_steps += score >= self->threshold;
    run->evidence += score - self->hold_bar;
    if (!run->is_event && (run->strong_steps >= self->needed_steps || run->evidence >= self->evidence))
        run->is_event = run->is_untold = 1;
}

static int64_t to_ms(int64_t samples) { return (samples * 1000 + EARMARK_SAMPLE_RATE_HZ / 2) / EARMARK_SAMPLE_RATE_HZ; }

/* Step k is centred on k x the step's length. */
static void describe_run(const earmark_run *run, int label, int64_t end_ms, earmark_event *event) {
    const int64_t offset_ms = to_ms(run->last_step * STEP_SAMPLES + STEP_SAMPLES / 2);
    event->label = label;
    event->ended = !run->is_open;
    event->onset_ms = run->first_step ? to_ms(run->first_step * STEP_SAMPLES - STEP_SAMPLES / 2) : 0;
    event->offset_ms = offset_ms < end_ms ? offset_ms : end_ms;
    event->score = run->score;
}
