"""Fitting heads, calibration and rules, and scoring them against labels. Nothing here imports PyTorch."""
