# The model in checkpoints/. data_tools/build_corpus.py makes its data.
extends: videos
split: all
epochs: 19
batch_size: 64
min_epoch_clips: 16000
background: false
calibrate: false
emphasis: {wild/short/: 22, wild/long/: 8, wild/short/train/other/: 1.5, penn_action/: 1.5}
augmentation: {mirror: true, speed: 0.4, entry: 0.45, camera: 1.0, estimator: 1.0}
optimiser: {warm_up: 0.2, decay: 0.15}
decoder: {lag: 0.4, threshold: 0.5, smoothing: 0.1, confirm: 0.1}
