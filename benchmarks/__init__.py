"""Measurements. Run each as `python -m benchmarks.NAME DATA` on an idle machine; it writes results/NAME.json."""
