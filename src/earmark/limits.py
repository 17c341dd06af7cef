"""Sizes past which input is refused. Each is set above real use."""

MIN_SAMPLE_RATE_HZ = 1_000
MAX_SAMPLE_RATE_HZ = 768_000
MAX_CHANNELS = 64
MAX_CLASSES = 1_000
MAX_MODEL_BYTES = 512 * 2**20
MAX_TABLE_BYTES = 256 * 2**20
