"""PB-GCN, DGNN, AS-GCN and HybridNet against figures from the public code, run on the same weights."""

import pytest
import torch
import torch.nn.functional as F
from reference_weights import fill_by_our_names, read_reference, reference_input, relative_error

from skelgcn import create_model

REFERENCES = read_reference("later-models")


def network_and_input(model):
    return fill_by_our_names(create_model(model, classes=10).double()), reference_input(
        REFERENCES[model]["input_shape"]
    )


@pytest.mark.parametrize(("model", "parameters"), [("pbgcn", 3_540_664), ("dgnn", 4_063_670), ("hybridnet", 6_983_084)])
@torch.no_grad()
def test_logits_match_the_public_code(model, parameters):
    network, x = network_and_input(model)
    assert sum(parameter.numel() for parameter in network.parameters()) == parameters
    assert relative_error(network.eval()(x), REFERENCES[model]["eval_logits"]) < 1e-6
    assert relative_error(network.train()(x), REFERENCES[model]["train_logits"]) < 1e-6


@torch.no_grad()
def test_asgcn_and_both_its_losses_match_the_authors_with_expected_links(monkeypatch):
    monkeypatch.setattr(F, "gumbel_softmax", lambda logits, **_: logits.softmax(dim=-1))
    network, x = network_and_input("asgcn")
    network.eval().training = True  # The losses, on layers that are in evaluation mode.
    poses = x.permute(0, 2, 4, 3, 1)
    logits, prediction_loss = network.logits_and_loss(poses, None)
    assert relative_error(logits, REFERENCES["asgcn"]["eval_logits"]) < 1e-6
    assert prediction_loss.item() == pytest.approx(REFERENCES["asgcn"]["prediction_loss"], rel=1e-6)
    assert network.pretraining().loss(poses).item() == pytest.approx(REFERENCES["asgcn"]["link_loss"], rel=1e-6)
