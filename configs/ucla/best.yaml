# Three CTR-GCNs at half width, each on two streams as channels.
extends: default
model: ctrgcn
streams: [joint+joint_motion, bone+bone_motion, joint+bone]
network: {width: 32}
epochs: 30
preprocessing: {samples: 3}
