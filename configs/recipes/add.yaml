# Laid over the recipe by --add. One pass draws windows, and the classifier is then fitted to them.
epochs: 1
min_epoch_clips: 1536
batch_size: 64
calibrate: false
augmentation: {mirror: false, speed: 0.4, entry: 0.1, camera: 1.0, estimator: 0.7}
