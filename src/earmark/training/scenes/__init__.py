"""Training scenes: clips mixed as waveforms, so that it is known what sounds when, and a teacher can hear the same."""
