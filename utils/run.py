#!/usr/bin/env python3
"""Runs tasks on this machine, in place of Kaldi's run.pl. See --help."""

import sys
from pathlib import Path

# A checkout's own package comes before an installed one.
root = Path(__file__).resolve().parent.parent
if (root / "dcasekit" / "jobs").is_dir():
    sys.path.insert(0, str(root))

try:
    from dcasekit.jobs.local import main
except ImportError as error:
    sys.exit(f"run.py: {sys.executable}: {error}; run `. {root}/path.sh` first")

sys.exit(main())
