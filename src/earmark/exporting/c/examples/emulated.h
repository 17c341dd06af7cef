/* Between the program that runs in an emulator and the start-up code of each processor. */
#include <stdint.h>

/* Each processor gives these. */
int semihost(int operation, const void *argument);
uint32_t clock_ticks(void); /* counts up, and wraps at TICK_MASK */

#define TICK_MASK 0xFFFFFFu

extern uint64_t busy_ticks, sample_count;

void run_command_line(void);
void print_figure(const char *name, uint32_t value);
void leave(int succeeded);
