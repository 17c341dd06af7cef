#include <Arduino.h>

void setup(), loop();

int main() {
  for (setup();; loop())
    if (between_loops) between_loops();
}
