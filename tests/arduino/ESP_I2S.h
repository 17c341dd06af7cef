#pragma once
#include <Arduino.h>

enum { I2S_MODE_STD, I2S_SLOT_MODE_MONO = 1, I2S_STD_SLOT_LEFT = 1, I2S_DATA_BIT_WIDTH_32BIT = 32 };

struct I2SClass {
  bool listens = false;
  void setPins(int8_t, int8_t, int8_t data_out, int8_t data_in) { listens = data_out < 0 && data_in >= 0; }
  bool begin(int, uint32_t rate_hz, int bits, int slots, int8_t) { return listens && rate_hz == 16000 && bits * slots == 32; }
  size_t readBytes(char *samples, size_t size) { return hear(samples, size), size; }
};
