extends: recipes/modern
split: ntu60-xsub
preprocessing: {actors: motion, normalisation: aligned}
decoder: {still_range: 0.25}  # There is no class for doing nothing.
