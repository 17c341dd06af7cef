// As much of the Arduino cores and of FreeRTOS as the sketches use. The microphone is standard input.
#pragma once
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#define constrain(value, low, high) ((value) < (low) ? (low) : (value) > (high) ? (high) : (value))

inline struct Console {
  void begin(long) {}
  void print(const char *text) { fputs(text, stdout); }
  void print(double value, int digits) { printf("%.*f", digits, value); }
  void println(const char *text) { puts(text); }
} Serial;

inline void delay(int) { exit(1); }  // the sketches wait only after a fault

inline void hear(void *samples, size_t size) {
  if (fread(samples, 1, size, stdin) < size) exit(0);
}

inline void (*between_loops)();

// A task runs until it has sent one item, and then starts afresh.
struct Sent {};
typedef std::vector<char> *QueueHandle_t;
enum { pdTRUE = 1, pdPASS = 1, portMAX_DELAY = -1 };
inline void (*task)(void *);
inline int pdMS_TO_TICKS(int ms) { return ms; }
inline int xTaskCreate(void (*function)(void *), const char *, int, void *, int, void *) { return !!(task = function); }
inline QueueHandle_t xQueueCreate(int, size_t item_size) { return new std::vector<char>(item_size); }

inline int xQueueSend(QueueHandle_t queue, const void *item, int) {
  memcpy(queue->data(), item, queue->size());
  throw Sent();
}

inline int xQueueReceive(QueueHandle_t queue, void *item, int) {
  try {
    task(nullptr);
  } catch (Sent) {
    memcpy(item, queue->data(), queue->size());
  }
  return pdTRUE;
}
