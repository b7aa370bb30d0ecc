# pyskl's recipe, which is ST-GCN++'s paper recipe.
extends: []
epochs: 80
batch_size: 128
preprocessing: {actors: toolbox, normalisation: aligned, sampling: pyskl, frames: 100, samples: 10}
optimiser: {name: sgd, rate: 0.1, schedule: cosine, decay: 0.0005}
decoder: {still_range: 0.25}  # There is no class for doing nothing.
