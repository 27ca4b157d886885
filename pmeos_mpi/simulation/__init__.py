"""Simulated populations, detectors and post-merger measurements."""
