# What the five original trainers share.
extends: []
batch_size: 64
preprocessing: {sampling: pad, frames: 300}
optimiser: {name: sgd, rate: 0.1, schedule: steps, decay: 0.0001}
decoder: {still_range: 0.25}  # There is no class for doing nothing.
