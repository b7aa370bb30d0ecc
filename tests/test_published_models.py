"""Each model against the outputs of its authors' own code."""

import math

import pytest
import torch
import torch.nn.functional as F
from reference_weights import read_reference, reference_input, reference_weights, relative_error

from skelgcn.interop.keys import group_keys, load_foreign_weights
from skelgcn.models.registry import create_model

REFERENCES = [
    *(f"{model}-ntu" for model in ("stgcn", "agcn", "shiftgcn", "msg3d", "ctrgcn", "stgcnpp")),
    *(f"{model}-kinetics" for model in ("stgcn", "agcn", "msg3d")),
]


@pytest.mark.parametrize("name", REFERENCES)
def test_logits_loss_and_gradients_match_the_authors(name):
    reference = read_reference(name)
    model, dataset = name.split("-")
    layout = {"ntu": "ntu25", "kinetics": "openpose18"}[dataset]
    network = create_model(model, layout=layout, classes=reference["classes"]).double()
    weights = reference_weights(reference)
    load_foreign_weights(model, network, weights)
    x = reference_input(reference["input_shape"])
    assert sum(parameter.numel() for parameter in network.parameters()) == reference["parameters"]

    with torch.no_grad():
        assert relative_error(network.eval()(x)[:, :20], reference["eval_logits"]) < 1e-5

    computed = []
    network.blocks[0].register_forward_pre_hook(lambda _, inputs: computed.append(len(inputs[0])))
    logits = network.train()(x)
    loss = F.cross_entropy(logits, torch.tensor(reference["labels"]))
    loss.backward()
    assert computed == [6], "five real bodies and one stand-in"
    assert relative_error(logits[:, :20], reference["train_logits"]) < 1e-5
    assert loss.item() == pytest.approx(reference["train_loss"], rel=1e-5)

    parameters = dict(network.named_parameters())
    for ours, theirs in group_keys(model, weights).items():
        norms = [reference["weights"][key][3] for key in theirs]
        if norms[0] is None:
            assert ours not in parameters or parameters[ours].grad is None
            continue
        parts = parameters[ours].grad.flatten().split([math.prod(weights[key].shape) for key in theirs])
        for key, part, norm in zip(theirs, parts, norms, strict=True):
            assert part.norm().item() == pytest.approx(norm, rel=1e-4, abs=1e-8), key
