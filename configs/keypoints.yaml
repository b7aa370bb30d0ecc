# Users' own keypoints. Chosen on parts of the training sides of MSR-Action3D, MSR Daily Activity and UTD-MHAD.
extends: recipes/small
model: funnel
# On few clips, several small networks that see different things beat one large one.
streams: [joint+bone+joint_motion+bone_motion, joint+joint_motion, bone+bone_motion, joint_motion+bone_motion]
network: {dropout: 0.3}
other_models: {streams: [joint], network: {width: 48, depth: 6}}
epochs: 40
preprocessing: {frames: 32, samples: 3}
augmentation: {rotation: [0.15, 0.4, 0.15]}
optimiser: {rate: 0.01}
