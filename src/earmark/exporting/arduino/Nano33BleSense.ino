// Prints each start and end of a sound that the PDM microphone of an Arduino Nano 33 BLE Sense hears.
// It needs the "Arduino Mbed OS Nano Boards" core. No board has run this sketch yet.
#include <PDM.h>
#include <earmark.h>

static_assert(EARMARK_SAMPLE_RATE_HZ == 16000, "this sketch needs a model that hears at 16 kHz");

const int MICROPHONE_GAIN = 50;  // in half decibels, where 40 is 0 dB
const uint32_t BLOCK_SAMPLES = 256;
const uint32_t RING_SAMPLES = 16384;  // one second, since the very first scores take a whole window's work

static earmark_state state;
static volatile int16_t ring[RING_SAMPLES];
static volatile uint32_t writtenCount, readCount;
static volatile bool audioWasLost;

// This runs in an interrupt. It always empties the driver's buffer, or the driver would stop for good.
void keepBlock() {
  static int16_t block[BLOCK_SAMPLES];
  const uint32_t count = PDM.read(block, sizeof block) / sizeof block[0], start = writtenCount;
  if (start - readCount + count > RING_SAMPLES) {
    audioWasLost = true;
    return;
  }
  for (uint32_t at = 0; at < count; at++) ring[(start + at) % RING_SAMPLES] = block[at];
  writtenCount = start + count;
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
  PDM.onReceive(keepBlock);
  PDM.setBufferSize(BLOCK_SAMPLES * sizeof(int16_t));
  PDM.setGain(MICROPHONE_GAIN);
  while (!PDM.begin(1, EARMARK_SAMPLE_RATE_HZ)) {
    Serial.println("The microphone did not start.");
    delay(1000);
  }
}

void loop() {
  for (; readCount != writtenCount; readCount = readCount + 1) {
    if (!earmark_push(&state, ring[readCount % RING_SAMPLES])) continue;
    for (earmark_event event; earmark_next_event(&state, &event);) report(event);
  }
  if (audioWasLost) Serial.println("Some audio was lost, because loop() was too slow.");
  audioWasLost = false;
}
