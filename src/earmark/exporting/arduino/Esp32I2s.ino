// Prints each start and end of a sound that an I2S microphone, such as an INMP441, hears on an ESP32.
// It is for versions 2 and 3 of Espressif's Arduino core. No board has run this sketch yet.
// Tie the microphone's L/R pin to ground. Some releases of version 2 swap left and right: if nothing is heard, use 3.3 V.
#include <Arduino.h>
#include <earmark.h>

#if ESP_ARDUINO_VERSION_MAJOR >= 3
#include <ESP_I2S.h>
static I2SClass microphone;
#else
#include <driver/i2s.h>
#endif

// These suit the original ESP32. On an S3 or a C3, choose free pins such as 4, 5 and 6.
const int SCK_PIN = 26, WS_PIN = 25, SD_PIN = 33;
const int GAIN_BITS = 2;  // 6 dB each, to lift a quiet room clear of the last of the 16 bits
const int BLOCK_SAMPLES = 256;
const int QUEUE_BLOCKS = 64;  // one second, since the very first scores take a whole window's work

static earmark_state state;
static QueueHandle_t blocks;
static volatile bool audioWasLost;

bool startMicrophone() {
#if ESP_ARDUINO_VERSION_MAJOR >= 3
  microphone.setPins(SCK_PIN, WS_PIN, -1, SD_PIN);
  return microphone.begin(I2S_MODE_STD, EARMARK_SAMPLE_RATE_HZ, I2S_DATA_BIT_WIDTH_32BIT, I2S_SLOT_MODE_MONO,
                          I2S_STD_SLOT_LEFT);
#else
  i2s_config_t settings = {};
  settings.mode = (i2s_mode_t)(I2S_MODE_MASTER | I2S_MODE_RX);
  settings.sample_rate = EARMARK_SAMPLE_RATE_HZ;
  settings.bits_per_sample = I2S_BITS_PER_SAMPLE_32BIT;
  settings.channel_format = I2S_CHANNEL_FMT_ONLY_LEFT;
  settings.communication_format = I2S_COMM_FORMAT_STAND_I2S;
  settings.dma_buf_count = 6;
  settings.dma_buf_len = BLOCK_SAMPLES;
  const i2s_pin_config_t pins = {I2S_PIN_NO_CHANGE, SCK_PIN, WS_PIN, I2S_PIN_NO_CHANGE, SD_PIN};
  return i2s_driver_install(I2S_NUM_0, &settings, 0, NULL) == ESP_OK && i2s_set_pin(I2S_NUM_0, &pins) == ESP_OK;
#endif
}

bool readMicrophone(int32_t *samples, size_t size) {
#if ESP_ARDUINO_VERSION_MAJOR >= 3
  return microphone.readBytes((char *)samples, size) == size;
#else
  size_t filled = 0;
  return i2s_read(I2S_NUM_0, samples, size, &filled, portMAX_DELAY) == ESP_OK && filled == size;
#endif
}

// A task of its own, so that the microphone is read while loop() is busy.
void keepBlocks(void *) {
  static int32_t samples[BLOCK_SAMPLES];
  static int16_t block[BLOCK_SAMPLES];
  for (;;) {
    const bool wasRead = readMicrophone(samples, sizeof samples);
    for (int at = 0; at < BLOCK_SAMPLES; at++) block[at] = constrain(samples[at] >> (16 - GAIN_BITS), -32768, 32767);
    if (wasRead && xQueueSend(blocks, block, 0) == pdTRUE) continue;
    audioWasLost = true;
    delay(1);
  }
}

// Put your own action here.
void report(const earmark_event &event) {
  Serial.print(event.ended ? "end\t" : "start\t");
  Serial.print((event.ended ? event.offset_ms : event.onset_ms) / 1000.0, 2);
  Serial.print(" s\t");
  Serial.println(earmark_label_name(event.label));
}

void setup() {
  Serial.begin(115200);
  earmark_init_events(&state);
  blocks = xQueueCreate(QUEUE_BLOCKS, BLOCK_SAMPLES * sizeof(int16_t));
  const int aboveLoop = 2;
  const bool started = blocks && startMicrophone() && xTaskCreate(keepBlocks, "microphone", 4096, NULL, aboveLoop, NULL) == pdPASS;
  while (!started) {
    Serial.println("The microphone did not start. Check the pins.");
    delay(1000);
  }
}

void loop() {
  static int16_t block[BLOCK_SAMPLES];
  if (xQueueReceive(blocks, block, pdMS_TO_TICKS(1000)) == pdTRUE) {
    for (int at = 0; at < BLOCK_SAMPLES; at++) {
      if (!earmark_push(&state, block[at])) continue;
      for (earmark_event event; earmark_next_event(&state, &event);) report(event);
    }
  }
  if (audioWasLost) Serial.println("Some audio was lost, because a read failed or loop() was too slow.");
  audioWasLost = false;
}
