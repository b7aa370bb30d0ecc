# The model in checkpoints/. data_tools/build_corpus.py makes its data.
extends: videos
split: all
epochs: 10
batch_size: 64
min_epoch_clips: 16000
background: false
calibrate: false
emphasis: {wild/: 10, penn_action/: 1.5}
augmentation: {mirror: true, speed: 0.4, entry: 0.4, camera: 1.0, estimator: 1.0}
optimiser: {warm_up: 0.2, decay: 0.15}
decoder: {lag: 0.4}
