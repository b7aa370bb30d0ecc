"""A checkpoint says all that it needs, and one that is damaged or not understood is refused."""

import json

import pytest
import torch
from safetensors.torch import save_file
from samples import body, untrained, write

import skelgcn
from skelgcn.inference.checkpoint import FORMAT_VERSION, read_tensors, write_tensors


@pytest.fixture(params=["format 1", "current"])
def path(request, released, tmp_path):
    """The same Shift-GCN for NTU's classes, in each format."""
    old = released / "checkpoints" / "default-ntu.safetensors"
    if request.param == "format 1":
        return old
    skelgcn.load(old).checkpoint.save(tmp_path / "current.safetensors")
    return tmp_path / "current.safetensors"


def edited(path, section, **changes):
    tensors, description = read_tensors(path)
    (description[section] if section else description).update(changes)
    out = path.with_name("edited.safetensors")
    if description["format"] == 1:
        save_file(tensors, out, {"skelgcn": json.dumps(description)})
    else:
        write_tensors(out, tensors, description)
    return out


@pytest.mark.parametrize("setting", ["normalisation", "sampling", "actors"])
def test_an_unknown_stage_is_refused(path, setting):
    with pytest.raises(skelgcn.InputError, match=rf"edited\.safetensors: Unknown .*{setting} 'future'"):
        skelgcn.load(edited(path, "preprocessing", **{setting: "future"}))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format": FORMAT_VERSION + 1}, f"format version {FORMAT_VERSION + 1}"),
        ({"model": "future"}, "Unknown model 'future'"),
        ({"options": {"width": 16}}, "do not fit"),
        ({"options": {"future": 1}}, "no option 'future'"),
        ({"streams": []}, "at least one stream"),
    ],
)
def test_a_description_that_cannot_be_followed_is_refused(path, changes, cause):
    with pytest.raises(skelgcn.InputError, match=rf"edited\.safetensors.*{cause}"):
        skelgcn.load(edited(path, None, **changes))


@pytest.mark.parametrize("damage", ["first half zeroed", "second half zeroed", "cut short"])
def test_a_damaged_file_is_refused(path, damage):
    content, half = path.read_bytes(), path.stat().st_size // 2
    damaged = {
        "first half zeroed": bytes(half) + content[half:],
        "second half zeroed": content[:-half] + bytes(half),
        "cut short": content[:-100],
    }
    with pytest.raises(skelgcn.InputError, match=r"damaged\.safetensors: .*Restore it from a copy"):
        skelgcn.load(write(path.with_name("damaged.safetensors"), damaged[damage]))


def test_one_changed_bit_is_noticed(tmp_path):
    untrained().save(tmp_path / "model.safetensors")
    content = bytearray((tmp_path / "model.safetensors").read_bytes())
    content[-400] ^= 1
    with pytest.raises(skelgcn.InputError, match="checksum"):
        skelgcn.load(write(tmp_path / "model.safetensors", bytes(content)))


@pytest.mark.parametrize("movement", [0, 0.3])
def test_weights_behave_the_same_whatever_their_dataset_is_called(path, movement):
    def readings(checkpoint):
        stream = skelgcn.load(checkpoint).stream()
        pair = zip(body(50, 1, movement), body(50, 2, movement) + 0.3, strict=True)
        return [stream.update(frame / 30, dict(enumerate(people))) for frame, people in enumerate(pair)]

    expected = readings(path)
    assert expected[-1][0].top
    for name in ("keypoints", "kinetics", "ntu of my own"):
        assert readings(edited(path, "provenance", dataset=name)) == expected


def test_loading_leaves_the_random_state_alone(path):
    before = torch.get_rng_state()
    skelgcn.load(path)
    assert torch.equal(torch.get_rng_state(), before)
