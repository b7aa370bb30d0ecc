# Six small networks. Chosen on the two training views, each trained on the other.
extends: default
model: funnel
streams: [joint+bone+joint_motion+bone_motion, joint+joint_motion, bone+bone_motion, joint_motion+bone_motion, joint+bone_motion, bone+joint_motion]
network: {width: 48, dropout: 0.3}
epochs: 40
preprocessing: {normalisation: body, frames: 32, samples: 3}
augmentation: {sensor: 0.7}
optimiser: {rate: 0.01}
