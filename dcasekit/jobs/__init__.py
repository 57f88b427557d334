"""Launchers with Kaldi's $cmd protocol. They need the standard library alone."""
