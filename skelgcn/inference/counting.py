"""Counting the repetitions of any motion, pose by pose, in operations that ONNX has.

A repetition is a loop: the body leaves a pose and comes back to it. Each recent pose is the start of a possible loop,
and remembers the best way to divide all earlier time into loops. Small loops within a large one, and one long loop
over several, are worth less than the true ones. Loops that are alike make up a motion, and those are counted.

Distances are root mean squares over the joints, in body radii.
"""

import math

import torch
from torch import Tensor, nn

from skelgcn.skeleton.layout import Layout

_LONGEST_SECONDS = 12.8
_SHORTEST_STEPS = 3
_SMOOTHING_SECONDS = 0.15
_TRAVEL = 0.5  # How much a move of the whole body counts, beside a change of its shape.
_SCALE_MEMORY = 0.99  # A body does not shrink when part of it is hidden.

_OPENING_COST = 1.5  # A loop's size is its reach, less this multiple of the distance between its ends.
_DIRECT, _WANDERING_COST = 5.0, 0.15  # A path of more than this many reaches is partly an estimator's jitter.
_LEAST_SIZE, _LEAST_SIZE_AT_FIRST = 0.05, 0.11
_LENGTH_POWER = 0.25  # A slow loop is worth more than a flicker of the same size.
_FARTHEST = 3.0  # A body that goes further has left its place.
_GATHERING = 3.0  # A body gathers speed. What a step has beyond this multiple of the last is a jolt.
_CUT = 0.85  # A loop with a jolt of this share of its reach is a cut or a wrong pose, and starts no motion.
_BRIEF_SECONDS, _LONG_CUT = 3.0, 0.6  # A longer loop with such a jolt would swallow the repetitions round a cut.

_SIZE_WEIGHT = 0.63  # In a loop's signature, beside which joints move.
_ALIKE, _ALIKE_AT_FIRST = 0.45, 0.225  # Squared distances between signatures.
_PARALLEL, _PARALLEL_AT_FIRST = 0.4, 0.6  # Cosines between directions.
_MEMORY = 0.7  # Of a motion's signature, from one loop to the next.
_TAKEOVER = 3  # Loops in a row, after which a new motion replaces a longer one.

_TINY = 1e-12


class Counter(nn.Module):
    bonus: Tensor
    is_brief: Tensor

    def __init__(self, layout: Layout, step: float) -> None:
        super().__init__()
        joints, coordinates = len(layout), layout.dimensions * len(layout)
        self._joints, self._axes, self._memory = joints, layout.dimensions, math.exp(-step / _SMOOTHING_SECONDS)
        self._rows = max(round(_LONGEST_SECONDS / step), _SHORTEST_STEPS)
        lengths = torch.arange(1, self._rows + 1)[:, None]
        self.register_buffer("bonus", lengths**_LENGTH_POWER * (lengths >= _SHORTEST_STEPS), persistent=False)
        self.register_buffer("is_brief", lengths <= round(_BRIEF_SECONDS / step), persistent=False)
        self._tally_sizes = [1, 1, 1, *[joints + 1, coordinates] * 2]
        self._columns = [coordinates, joints, 1, 1, 1, 1, coordinates, joints, 1, sum(self._tally_sizes)]
        self._sizes = [1, 1, 1, coordinates, self._rows * sum(self._columns)]
        self.state_size = sum(self._sizes)

    @staticmethod
    def motion(state: Tensor) -> int:
        """Numbers the motion that is being counted. Each has a count of its own."""
        return int(state[0])

    def forward(self, pose: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """From a (joints, 4) pose, with 1 last for a joint that was seen, to the count and the next state."""
        shown_motion, shown, last_stride, last_points, table = state.split(self._sizes)
        # A row for each recent pose, newest first. The worths are relative to the newest, so that they never grow.
        columns = table.view(self._rows, -1).split(self._columns, dim=1)
        starts, were_seen, scales, jolts, paths, reaches, farthest, joint_reaches, worths, tallies = columns

        seen = pose[:, 3]
        points, visible = pose[:, : self._axes].T * seen, seen.sum(dim=0).clamp(min=1)
        variance = ((points - points.sum(dim=1, keepdim=True) / visible) * seen).square().sum(dim=(0, 1)) / visible
        scale = variance.maximum(scales[0] * _SCALE_MEMORY * (visible < self._joints))
        shared, pasts = were_seen * seen, starts.reshape(self._rows, self._axes, -1)
        smoothed = points + self._memory * shared[0] * (pasts[0] - points)

        # The first row is the last step as it was, without smoothing.
        moves = torch.cat([(points - last_points.view_as(points))[None], smoothed - pasts])
        compared = torch.cat([shared[:1], shared])[:, None]
        counts = compared.sum(dim=2, keepdim=True).clamp(min=1)
        moves = (moves - (1 - _TRAVEL) * (moves * compared).sum(dim=2, keepdim=True) / counts) * compared
        # The way out and the way back have one scale, or loops from one phase of a motion would be worth more.
        squares = moves.square().sum(dim=1) / (torch.cat([scales[:1], scales]).minimum(scale) + _TINY)
        stride, openings = (squares.sum(dim=1, keepdim=True) / counts[:, 0]).sqrt().split([1, self._rows])
        farthest = torch.where(openings > reaches, moves[1:].flatten(1), farthest)
        joint_reaches, reaches = joint_reaches.maximum(squares[1:]), reaches.maximum(openings)
        jolts, paths = jolts.maximum(stride - _GATHERING * last_stride), paths + stride

        sizes = reaches - _OPENING_COST * openings - _WANDERING_COST * (paths - _DIRECT * reaches).clamp(min=0)
        is_loop = (sizes > _LEAST_SIZE) & (reaches < _FARTHEST) & (counts[1:, 0] > 1)
        is_loop = is_loop & (self.is_brief | (jolts < _LONG_CUT * reaches))
        gain, row = ((worths + (sizes - _LEAST_SIZE) * self.bonus) * is_loop).max(dim=0)
        gain = gain.clamp(min=0)
        is_clear = (sizes > _LEAST_SIZE_AT_FIRST) & (jolts < _CUT * reaches)
        best = (part.index_select(0, row)[0] for part in (tallies, joint_reaches, farthest, is_clear))
        tally = torch.where(gain > 0, self._add(*best), tallies[0])

        motion, count = tally[:1], tally[1:2]
        shown = count.maximum(shown * (motion == shown_motion))
        # Smoothing spreads a jolt over the next steps, so a loop that starts in them has its share of it.
        nothing_yet = seen.new_zeros(sum(self._columns[4:-1]))
        newest = [smoothed.flatten(), seen, scale, self._memory * jolts[0], nothing_yet, tally]
        older = [starts, were_seen, scales, jolts, paths, reaches, farthest, joint_reaches, worths - gain, tallies]
        table = torch.cat([*newest, torch.cat(older, dim=1)[:-1].flatten()])
        stride = torch.where(stride[0] > 0, stride[0], last_stride)  # A pose is held through a short gap.
        following = torch.cat([motion, shown, stride, points.flatten(), table])
        state = torch.where(variance > _TINY, following, state)  # While the pose is lost, time stands still.
        return state[1].long(), state

    def _add(self, tally: Tensor, squared_reaches: Tensor, farthest: Tensor, is_clear: Tensor) -> Tensor:
        """A tally holds a motion's number, count, signature and direction, and a run of loops that did not fit it.

        A signature says which joints move and how far. Unlike a direction, it survives a change of camera.
        """
        motion, count, run, usual, usual_direction, rival, rival_direction = tally.split(self._tally_sizes)
        total = squared_reaches.sum(dim=0, keepdim=True) + _TINY
        signature = torch.cat([(squared_reaches / (2 * total)).sqrt(), _SIZE_WEIGHT / 2 * total.log()])
        direction = farthest / (farthest.square().sum(dim=0).sqrt() + _TINY)

        is_alike = ((signature - usual).square().sum(dim=0) < _ALIKE) & (count > 0)
        fits = is_alike & ((direction * usual_direction).sum(dim=0).abs() > _PARALLEL)
        run = run * ((signature - rival).square().sum(dim=0) < _ALIKE_AT_FIRST)
        run = run * ((direction * rival_direction).sum(dim=0).abs() > _PARALLEL_AT_FIRST) + 1
        has_turned = is_alike & (run > 1)

        remembered, none = signature + _MEMORY * (usual - signature), torch.zeros_like(run)
        continued = torch.cat([motion, count + 1, none, remembered, direction, rival, rival_direction])
        taken_over = [motion + ~has_turned, run + count * has_turned]
        replaced = torch.cat([*taken_over, none, signature, direction, rival, rival_direction])
        challenged = torch.cat([motion, count, run, usual, usual_direction, signature, direction])
        otherwise = torch.where(has_turned | (run > count) | (run >= _TAKEOVER), replaced, challenged)
        return torch.where(fits, continued, torch.where(is_clear, otherwise, tally))
