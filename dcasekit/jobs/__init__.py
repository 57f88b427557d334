"""Launchers with Kaldi's $cmd protocol. They need the standard library alone."""

# A path that does not exist until the task should save its work and exit non-zero.
STOP_FILE_VARIABLE = "DCASEKIT_STOP_FILE"
# The terminal that someone is watching, for progress bars that would clutter the log.
TERMINAL_VARIABLE = "DCASEKIT_TERMINAL"
