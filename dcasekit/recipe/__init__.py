"""What run.sh relies on: its options, and the rules for reruns."""
