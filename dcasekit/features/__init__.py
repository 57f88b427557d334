"""Audio in, log-mel features out."""
