"""Acoustic scene classification."""
