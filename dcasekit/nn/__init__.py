"""Layers and networks that the tasks share."""
