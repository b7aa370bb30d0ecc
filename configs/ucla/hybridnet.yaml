extends: default
model: hybridnet
