"""Corpora of our own making, in the official layouts: miniatures and stand-ins."""
