# Live models of any layout, from recordings with time ranges. Chosen on UTKinect's odd subjects and on MSRC-12.
extends: keypoints
streams: [joint+joint_motion, bone+bone_motion]
other_models: {streams: [joint+bone+joint_motion+bone_motion], network: {width: 24, depth: 6}}
epochs: 20
min_epoch_clips: 2048
balance: true
background: true
calibrate: false
preprocessing: {people: 1, sampling: window, frames: 24, samples: 1, seconds: 3.0}
augmentation: {rotation: [0.25, 1.05, 0.2], speed: 0.3, entry: 0.1}
optimiser: {rate: 0.01, warm_up: 0.5}
loss: {label_smoothing: 0.05, mixup: 0.0}
# Its smoothing and confirmation follow from how closely the training ranges repeat.
decoder: {lag: 1.55, threshold: 0.5, hold: 0.6}
