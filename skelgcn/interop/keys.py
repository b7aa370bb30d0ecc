"""Loading state dicts that are written under other people's key names."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

import torch
from torch import Tensor, nn

from skelgcn.errors import InputError

Rules = Mapping[str, str | None]

_COMMON: Rules = {
    r"\.num_batches_tracked$": None,
    r"^(backbone\.)?data_bn\.": "input_norm.",
    r"^(fcn?|cls_head\.fc(_cls)?)\.": "head.",
}
_LAST: Rules = {r"\.down\.0\.": ".skip.conv.", r"\.down\.1\.": ".skip.norm.", r"\.bn\.": ".norm."}

_NUMBERED_BLOCKS: Rules = {
    **{rf"^l{number}\.": f"blocks.{number - 1}." for number in range(1, 11)},
    r"\.gcn1\.": ".graph.",
    r"\.tcn1\.": ".temporal.",
}
_TOOLBOX_BLOCKS: Rules = {r"^backbone\.gcn\.(\d+)\.": r"blocks.\1."}


def _branch_keys(dilations: int) -> Rules:
    """For a `MultiBranch`, whose authors give each branch its own layers."""
    pool, direct = dilations, dilations + 1
    return {
        rf"\.branches\.{direct}\.(0\.)?(?=weight|bias)": ".direct.",
        rf"\.branches\.(\d\.3\.bn|{pool}\.4|{direct}\.1)\.": ".norm.",
        r"\.branches\.(\d)\.3\.conv\.": r".convs.\1.",
        r"\.branches\.\d\.0\.": ".entry.conv.",
        r"\.branches\.\d\.1\.": ".entry.norm.",
    }


AUTHORS_KEYS: dict[str, Rules] = {
    "stgcn": {
        r"(^|\.)A$": None,
        r"^edge_importance\.(\d+)$": r"blocks.\1.graph.importance",
        r"^st_gcn_networks\.": "blocks.",
        **_TOOLBOX_BLOCKS,
        r"\.gcn\.PA$": ".graph.importance",
        r"\.gcn\.": ".graph.",
        r"\.tcn\.0\.": ".graph.norm.",
        r"\.tcn\.(2|conv)\.": ".temporal.conv.",
        r"\.tcn\.(3|bn)\.": ".temporal.norm.",
        r"\.residual\.0\.": ".residual.conv.",
        r"\.residual\.1\.": ".residual.norm.",
    },
    "agcn": {
        **_NUMBERED_BLOCKS,
        r"\.PA$": ".offset",
        r"\.conv_[ab]\.\d\.": ".embed.",
        r"\.conv_d\.\d\.": ".",
    },
    "shiftgcn": {
        r"\.shift_(in|out)$": None,
        **_NUMBERED_BLOCKS,
        r"\.Linear_weight$": ".mixing",
        r"\.Linear_bias$": ".bias",
        r"\.Feature_Mask$": ".mask",
        r"\.temporal_linear\.": ".conv.",
        r"\.bn2\.": ".last_norm.",
        r"\.ypos$": ".position",
        r"\.xpos$": ".joint_position",
    },
    "msg3d": {
        **{rf"^(sgcn|gcn3d|tcn){stage}\.": rf"blocks.{stage - 1}.\1." for stage in (1, 2, 3)},
        r"\.gcn3d\.gcn3d\.": ".windows.",
        r"\.(sgcn\.0|gcn3d\.1)\.": ".graph.",
        r"\.sgcn\.1\.": ".first.",
        r"\.sgcn\.2\.": ".second.",
        r"\.tcn\.": ".last.",
        r"\.A_res$": ".offset",
        r"\.mlp\.layers\.0\.": ".conv.",
        r"\.(mlp\.layers\.1|out_bn)\.": ".norm.",
        r"\.out_conv\.": ".collapse.",
        **_branch_keys(dilations=4),
    },
    "ctrgcn": {
        **_NUMBERED_BLOCKS,
        r"\.PA$": ".shared",
        r"\.convs\.\d\.conv[12]\.": ".embed.",
        r"\.convs\.\d\.conv3\.": ".values.",
        r"\.convs\.\d\.conv4\.": ".refine_",
        **_branch_keys(dilations=2),
    },
    "stgcnpp": {
        **_TOOLBOX_BLOCKS,
        r"\.gcn\.A$": ".graph.adjacency",
        r"\.gcn\.": ".graph.",
        r"\.tcn\.bn\.": ".temporal.mix.norm.",
        r"\.tcn\.transform\.2\.": ".temporal.mix.conv.",
        r"\.tcn\.transform\.0\.": ".temporal.norm.",
        r"\.tcn\.": ".temporal.",
        **_branch_keys(dilations=4),
    },
}
"""Rewrites from the keys of each model's published weights to ours."""


def group_keys(model: str, keys: Iterable[str]) -> dict[str, list[str]]:
    """For each of our keys, the foreign keys whose tensors it holds end to end.

    Every rule is applied in turn, and one that gives None drops the key.
    """
    groups = defaultdict(list)
    for key in sorted(keys):
        ours = key
        for pattern, replacement in {**_COMMON, **AUTHORS_KEYS[model], **_LAST}.items():
            if replacement is not None:
                ours = re.sub(pattern, replacement, ours)
            elif re.search(pattern, ours):
                break
        else:
            groups[ours].append(key)
    return groups


def load_foreign_weights(model: str, network: nn.Module, weights: Mapping[str, Tensor]) -> None:
    own, groups = network.state_dict(), group_keys(model, weights)
    if strange := [groups[key][0] for key in groups if key not in own]:
        raise InputError(f"these are not {model} weights: {len(strange)} keys such as '{strange[0]}' are foreign")
    if absent := [key for key in own if key not in groups]:
        raise InputError(f"these are not whole {model} weights: {len(absent)} such as '{absent[0]}' are missing")
    for key, parts in groups.items():
        joined = torch.cat([weights[part].flatten() for part in parts])
        if len(joined) != math.prod(own[key].shape):
            raise InputError(
                f"'{parts[0]}' has shape {tuple(weights[parts[0]].shape)}, and {model} with these classes and this "
                f"layout needs {tuple(own[key].shape)}. Check --dataset and --layout."
            )
        own[key].copy_(joined.view(own[key].shape))
