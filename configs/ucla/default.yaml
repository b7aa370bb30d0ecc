extends: recipes/small
preprocessing: {people: 1, normalisation: unit_cube}
augmentation: {mirror: true}
decoder: {still_range: 0.25}  # There is no class for doing nothing.
