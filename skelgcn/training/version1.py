"""Runs of format 1."""

import zlib

import numpy as np

from skelgcn.config_files import Settings, merge
from skelgcn.data.store import Store
from skelgcn.data.version1 import first_checksum

# It had one set of options for all the networks, and saved every one.
_NETWORK_DEFAULTS = {
    **{"width": None, "depth": None, "dropout": 0.0, "groups": 1, "partition": "spatial", "hops": None},
    **{"normalisation": "random_walk", "edges": "scalar", "drop_edge": 0.0, "toolbox_graph": False},
    **{"link_frames": 50, "horizon": 10},
}


def upgrade_config(settings: Settings) -> Settings:
    """A run's saved config.yaml as today's. Any other config stays as it is."""
    network = settings.get("network")
    if not isinstance(network, dict) or network.keys() != _NETWORK_DEFAULTS.keys():
        return settings
    lenient = settings.get("preprocessing", {}).get("normalisation") == "portable"
    upgraded = merge(settings, {"extends": [], "calibrate": False, "preprocessing": {"lenient": lenient}})
    upgraded["fps"] = None if settings.get("fps") == 30 else settings.get("fps")
    return upgraded | {"network": {name: value for name, value in network.items() if value != _NETWORK_DEFAULTS[name]}}


def first_data_checksum(store: Store) -> int:
    own = (
        store.checksums if store.version == 1 else np.array([first_checksum(store.poses(i)) for i in range(len(store))])
    )
    return zlib.crc32(own.tobytes() + store.labels.tobytes())
