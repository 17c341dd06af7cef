#pragma once
#include <Arduino.h>

enum i2s_mode_t { I2S_MODE_MASTER = 1, I2S_MODE_RX = 8 };
enum { ESP_OK = 0, I2S_NUM_0 = 0, I2S_PIN_NO_CHANGE = -1 };
enum { I2S_COMM_FORMAT_STAND_I2S = 1, I2S_CHANNEL_FMT_ONLY_LEFT = 4, I2S_BITS_PER_SAMPLE_32BIT = 32 };

struct i2s_config_t {
  i2s_mode_t mode;
  int sample_rate, bits_per_sample, channel_format, communication_format, dma_buf_count, dma_buf_len;
};

struct i2s_pin_config_t {
  int mck_io_num, bck_io_num, ws_io_num, data_out_num, data_in_num;
};

inline int i2s_driver_install(int, const i2s_config_t *settings, int, void *) { return settings->sample_rate != 16000; }
inline int i2s_set_pin(int, const i2s_pin_config_t *pins) { return pins->data_in_num < 0; }
inline int i2s_read(int, void *samples, size_t size, size_t *filled, int) { return hear(samples, *filled = size), ESP_OK; }
