layout: null
labels: null
exclude: null
fps: 30.0
size: null
people: 1
device: cpu
precision: fp32
compile: null
kernels: false
cuda_graphs: false
data:
- stores/own3d
split: person:bo
out: unfinished
model: stgcnpp
streams:
- joint
convert_to: null
epochs: 4
batch_size: 32
min_epoch_clips: 96
balance: false
background: false
validation: 0.0
seed: 0
init: null
teachers: []
resume: false
overwrite: false
tensorboard: false
network:
  width: 12
  depth: 1
  dropout: 0.0
  groups: 1
  partition: spatial
  hops: null
  normalisation: random_walk
  edges: scalar
  drop_edge: 0.0
  toolbox_graph: false
  link_frames: 50
  horizon: 10
preprocessing:
  actors: motion
  people: 1
  normalisation: body
  sampling: uniform
  frames: 8
  samples: 1
  seconds: 3.0
augmentation:
  rotation:
  - 0.4
  - 1.05
  - 0.3
  scale: 0.1
  mirror: false
  crop: 0.7
  warp: 1.0
  speed: 0.0
  limbs: 0.15
  sensor: 0.0
  view: 0
  window: null
  move: false
optimiser:
  name: muon
  rate: 0.006
  schedule: cosine
  drops: []
  warm_up: 2.0
  decay: 0.3
  decay_by_name: {}
  averaging: 0.0
  pretrain_epochs: 10
loss:
  label_smoothing: 0.1
  mixup: 0.4
  distillation: 0.9
  temperature: 2.0
