// Like the nRF52's driver, this stops for good if a buffer is not emptied before the next is full.
#pragma once
#include <Arduino.h>

inline struct Pdm {
  void (*callback)();
  size_t buffer_size = 512, waiting = 0;
  void onReceive(void (*function)()) { callback = function; }
  void setBufferSize(int size) { buffer_size = size; }
  void setGain(int) {}
  int begin(int channels, int rate_hz);

  int read(void *samples, size_t size) {
    size = size < waiting ? size : waiting;
    hear(samples, size);
    waiting -= size;
    return size;
  }
} PDM;

inline int Pdm::begin(int channels, int rate_hz) {
  between_loops = [] {
    for (int interrupt = 0; interrupt < 40; interrupt++) {  // as while the first scores are worked out
      if (PDM.waiting) exit(1);
      PDM.waiting = PDM.buffer_size;
      PDM.callback();
    }
  };
  return channels == 1 && rate_hz == 16000;
}
