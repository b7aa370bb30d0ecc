# The model in checkpoints/. data_tools/build_corpus.py makes its data.
extends: videos
split: all
epochs: 18
batch_size: 96
min_epoch_clips: 16000
background: false
calibrate: false
emphasis: {wild/short/: 22, wild/long/: 8, wild/short/train/other/: 1.5, penn_action/: 1.5}
augmentation: {mirror: true, speed: 0.4, entry: 0.45, camera: 1.0, estimator: 1.0}
optimiser: {rate: 0.007, warm_up: 0.2, decay: 0.15}
# Real waves are slight, and arms that are held out pass for punches.
decoder: {lag: 0.4, threshold: 0.55, smoothing: 0.1, confirm: 0.1, favour: {wave: 4, punch: 0.5}}
