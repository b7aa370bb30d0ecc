"""From poses to a network's input: actors, batches, preprocessing stages and augmentation."""
