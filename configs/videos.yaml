# Live models of people: windows of picture coordinates, from videos or from any pose estimator.
extends: recipes/small
convert_to: portable17
model: funnel
streams: [joint+joint_motion, bone+bone_motion]
balance: true
background: true
network: {width: 48, body_width: 144, dropout: 0.1}
other_models: {streams: [joint+bone+joint_motion+bone_motion], network: {width: 32, depth: 6}}
preprocessing: {people: 1, lenient: true, normalisation: framed, sampling: window, frames: 24, seconds: 2.0}
# `camera` films 3-D poses from any side, and `estimator` cuts off and loses joints. `sensor` and the turns about x and y
# apply only when a 3-D model is fine-tuned.
augmentation: {rotation: [0.15, 3.1416, 0.15], scale: 0.12, limbs: 0.15, speed: 0.25, entry: 0.3, camera: 0.5, estimator: 0.5, sensor: 0.7}
optimiser: {decay: 0.05}
loss: {label_smoothing: 0.05, mixup: 0.0}
