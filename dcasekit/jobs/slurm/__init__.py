"""slurm.py: tasks as Slurm jobs."""
