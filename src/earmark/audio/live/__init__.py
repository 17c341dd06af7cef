"""Where live audio comes from: a microphone, a network stream or standard input."""
