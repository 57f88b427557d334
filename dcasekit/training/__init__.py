"""The one trainer, with its batches, augmentation, checkpoints and relabelling."""
