extends: recipes/modern
batch_size: 128
preprocessing: {actors: score, normalisation: kinetics_flipped}
augmentation: {rotation: [0, 0, 0.15], mirror: true}
optimiser: {rate: 0.1, decay: 0.0001}
decoder: {still_range: 0.25}  # There is no class for doing nothing.
