"""Kaldi-style recipes for acoustic scenes, sound events and audio captions."""

__version__ = "0.1.0"
