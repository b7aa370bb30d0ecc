"""Small synthetic inputs, in each of the formats that the product reads."""

import json

import numpy as np
import torch

from skelgcn.inference.checkpoint import Checkpoint
from skelgcn.inference.decoding import Decoder
from skelgcn.inference.spec import ModelSpec, roles_of
from skelgcn.skeleton import synthetic
from skelgcn.skeleton.anatomy import on_standard_body
from skelgcn.skeleton.layout import get_layout
from skelgcn.transforms.pipeline import needed_space
from skelgcn.transforms.recipe import Preprocessing

TINY = ("--network.width", 12, "--network.depth", 1, "--preprocessing.frames", 8, "--min_epoch_clips", 0)
LEARN = ("--epochs", 4, "--min_epoch_clips", 400, "--batch_size", 16, "--optimiser.rate", 0.03, "--loss.mixup", 0)


def body(frames, seed=0, movement=0.05, joints=25):
    """Upright, so that the authors' noise filters keep it, and never exactly zero."""
    random = np.random.default_rng(seed)
    pose = random.uniform([-0.2, -0.9, 2.9], [0.2, 0.9, 3.1], (joints, 3))
    return (
        pose + movement * np.sin(np.arange(frames) / 3 + seed)[:, None, None] * random.normal(size=pose.shape)
    ).astype(np.float32)


def standing(layout="ntu25"):
    skeleton = get_layout(layout)
    pose = np.zeros((len(skeleton), 3), np.float32)
    pose[skeleton.lineage(0)[-1]] = (0.1, 0.4, 3)
    return on_standard_body(pose, pose.any(axis=-1), skeleton)


def skeleton_text(frames):
    """NTU's format, from a {tracking id: pose} for each frame."""
    lines = [str(len(frames))]
    for bodies in frames:
        lines.append(str(len(bodies)))
        for identity, pose in bodies.items():
            lines += [f"{72057594037930000 + identity} 0 1 1 1 1 0 0.1 -0.2 2", "25"]
            lines += [" ".join(map(repr, joint)) + " 1 2 3 4 0.1 0.2 0.3 0.4 2" for joint in pose.tolist()]
    return "\n".join(lines) + "\n"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def write_ntu(folder, name="S001C001P001R001A001", frames=20, seed=0):
    return write(folder / f"{name}.skeleton", skeleton_text([{1: pose} for pose in body(frames, seed)]))


def kinetics_text(poses, label):
    """From (frames, people, 18, 3)."""
    people = [[{"pose": p[:, :2].ravel().tolist(), "score": p[:, 2].tolist()} for p in frame] for frame in poses]
    return json.dumps(
        {"data": [{"frame_index": i + 1, "skeleton": p} for i, p in enumerate(people)], "label_index": label}
    )


def keypoint_table(poses, layout, axes="xyz"):
    header = ["frame", *(f"{joint}_{axis}" for joint in get_layout(layout).joints for axis in axes)]
    rows = [[str(frame), *map(repr, pose.ravel().tolist())] for frame, pose in enumerate(poses)]
    return "".join(",".join(row) + "\n" for row in [header, *rows])


def write_motions(folder, classes=("wave", "squat"), people=("ann", "bo", "cy"), takes=2, names=None):
    """CLASS/PERSON/take.npy, in layout portable17."""
    for motion, name in zip(classes, names or classes, strict=True):
        for number, person in enumerate(people):
            (folder / name / person).mkdir(parents=True)
            for take in range(takes):
                poses = synthetic.generate(motion, seed=100 * number + take, seconds=2, turn=0.2).coordinates[:, 0]
                np.save(folder / name / person / f"{take}.npy", poses)
    return folder


def untrained(model="stgcn", layout="ntu25", classes=7, streams=("joint",), options=None, **preprocessing):
    """A small checkpoint whose every weight and statistic matters."""
    torch.manual_seed(0)
    recipe = Preprocessing(**{"frames": 16} | preprocessing)
    names = [f"class {label}" for label in range(classes)] if isinstance(classes, int) else classes
    skeleton = get_layout(layout)
    spec = ModelSpec(
        model=model,
        options={"width": 12, "depth": 1 if model == "msg3d" else 3} | (options or {}),
        layout=skeleton,
        space=needed_space(recipe) or ("world" if skeleton.dimensions == 3 else "picture"),
        preprocessing=recipe,
        streams=list(streams),
        classes=names,
        roles=roles_of(names, set()),
        decoder=Decoder.usual(recipe.on_windows),
    )
    checkpoint = Checkpoint(spec)
    for name, tensor in checkpoint.state_dict().items():
        tensor.add_(0.1 * (torch.rand_like(tensor) if name.endswith("running_var") else torch.randn_like(tensor)))
    return checkpoint.eval()


def performance(motion, seed=0, rest=2.0, seconds=4.0):
    """A synthetic motion in portable17 at 30 frames a second, between two rests."""
    poses = synthetic.generate(motion, seed, seconds, turn=0).coordinates[:, 0]
    still = np.tile(standing("portable17") - standing("portable17")[0], (round(30 * rest), 1, 1))
    return np.concatenate([still + poses[0, 0], poses, still + poses[-1, 0]])
