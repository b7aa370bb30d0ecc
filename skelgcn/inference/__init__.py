"""Using a model: its spec, checkpoints, the recognizer, the live step, the scene and export."""
