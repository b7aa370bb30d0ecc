# The best of the runs in docs/results.md.
extends: msg3d
network: {width: 48}
