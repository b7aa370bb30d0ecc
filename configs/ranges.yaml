# Live models of any layout, from recordings with time ranges. Chosen on UTKinect's odd subjects.
extends: keypoints
streams: [joint+bone+joint_motion+bone_motion]
network: {width: 36, depth: 4}
epochs: 12
min_epoch_clips: 2048
balance: true
background: true
calibrate: false
preprocessing: {people: 1, sampling: window, frames: 24, seconds: 3.0}
augmentation: {rotation: [0.15, 0.6, 0.15], speed: 0.3, entry: 0.1}
optimiser: {warm_up: 0.5}
loss: {label_smoothing: 0.05, mixup: 0.0}
decoder: {lag: 1.4, smoothing: 0.3, threshold: 0.45, hold: 0.7, confirm: 0.29}
