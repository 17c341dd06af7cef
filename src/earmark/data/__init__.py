"""Labelled data: layouts, splits and cached features."""
