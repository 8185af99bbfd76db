"""Lays out the entity graph, which a template then draws as SVG."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from django.utils.text import Truncator

WIDTH = 920
NODE_HEIGHT = 30
LONGEST_LABEL = 22
LETTER_WIDTH = 7.6
GAP = 22
ITERATIONS = 150


class Node(NamedTuple):
    key: str
    name: str
    label: str
    x: int
    y: int
    width: int

    @property
    def left(self) -> int:
        return self.x - self.width // 2

    @property
    def top(self) -> int:
        return self.y - NODE_HEIGHT // 2


class Line(NamedTuple):
    x1: int
    y1: int
    x2: int
    y2: int
    # Empty if the two entities have no relation, and only appear in the same memory.
    label: str

    @property
    def middle(self) -> tuple[int, int]:
        return (self.x1 + self.x2) // 2, (self.y1 + self.y2) // 2


class Layout(NamedTuple):
    # The area that the nodes take up.
    left: int
    width: int
    height: int
    nodes: list[Node]
    lines: list[Line]


def lay_out(names: Mapping[str, str], edges: Mapping[tuple[str, str], str]) -> Layout:
    """`names` has each node's name, and `edges` each edge's label. The result is deterministic."""
    keys = list(names)
    height = min(140 + 30 * len(keys), 640)
    pairs = {pair: label for pair, label in edges.items() if set(pair) <= set(keys)}
    labels = [Truncator(names[key]).chars(LONGEST_LABEL) for key in keys]
    widths = np.array([_width(label) for label in labels])
    points = _spread([(keys.index(one), keys.index(other)) for one, other in pairs], len(keys))
    points = _separate(_fit(points, height), widths, height)
    nodes = {
        key: Node(key, names[key], label, round(x), round(y), int(width))
        for key, label, (x, y), width in zip(keys, labels, points, widths, strict=True)
    }
    lines = [_line(nodes[one], nodes[other], label) for (one, other), label in pairs.items()]
    left = min(node.left for node in nodes.values()) - GAP
    right = max(node.left + node.width for node in nodes.values()) + GAP
    return Layout(left, right - left, height, list(nodes.values()), lines)


def _width(label: str) -> float:
    # Letters from U+2E80 up, which is where Chinese and Japanese begin, are twice as wide.
    return 26 + LETTER_WIDTH * sum(2 if letter >= "\u2e80" else 1 for letter in label)


def _spread(edges: Sequence[tuple[int, int]], count: int) -> np.ndarray:
    """Stress majorisation: distances on the page approach those along the edges."""
    hops = np.full((count, count), np.inf)
    for one, other in edges:
        hops[one, other] = hops[other, one] = 1
    np.fill_diagonal(hops, 0)
    for via in range(count):
        hops = np.minimum(hops, hops[:, [via]] + hops[[via], :])
    hops[np.isinf(hops)] = max(hops[np.isfinite(hops)].max() * 0.8, 2)
    weights = np.divide(1, hops**2, out=np.zeros_like(hops), where=hops > 0)
    solver = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights)
    # Classical scaling gives a start that is free of most crossings.
    centring = np.eye(count) - 1 / count
    values, vectors = np.linalg.eigh(-centring @ hops**2 @ centring / 2)
    points = np.random.default_rng(0).normal(scale=0.05, size=(count, 2))
    points[:, :count] += (vectors * np.sqrt(values.clip(0)))[:, ::-1][:, :2]
    for _ in range(ITERATIONS):
        distances = np.linalg.norm(points[:, None] - points[None], axis=2).clip(1e-6)
        pull = weights * hops / distances
        points = solver @ (np.diag(pull.sum(axis=1)) - pull) @ points
    return points


def _fit(points: np.ndarray, height: int) -> np.ndarray:
    size = np.array([WIDTH, height])
    centred = points - (points.max(axis=0) + points.min(axis=0)) / 2
    scale = np.minimum((size - [180, 70]) / np.ptp(points, axis=0).clip(1e-6), [260, 150])
    return centred * scale + size / 2


def _separate(points: np.ndarray, widths: np.ndarray, height: int) -> np.ndarray:
    """Push overlapping nodes apart, each along the axis that needs the smaller move."""
    half = np.stack([widths / 2, np.full(len(widths), NODE_HEIGHT / 2)], axis=1)
    # Breaks the tie between two nodes at the same point.
    turn = np.sign(np.subtract.outer(range(len(points)), range(len(points))))[..., None]
    for _ in range(ITERATIONS):
        offsets = points[:, None] - points[None]
        overlap = half[:, None] + half[None] + GAP - np.abs(offsets)
        clashes = (overlap > 0).all(axis=2, keepdims=True) & (turn != 0)
        if not clashes.any():
            break
        easiest = overlap == overlap.min(axis=2, keepdims=True)
        push = np.where(offsets, np.sign(offsets), turn) * (overlap / 2 + 1) * (clashes & easiest)
        points = (points + push.sum(axis=1)).clip(half + 4, [WIDTH, height] - half - 4)
    return points


def _line(start: Node, end: Node, label: str) -> Line:
    short = Truncator(label).chars(LONGEST_LABEL)
    return Line(*_border_point(start, towards=end), *_border_point(end, towards=start), short)


def _border_point(node: Node, *, towards: Node) -> tuple[int, int]:
    """Where a line leaves the node's box, so that its arrow is not hidden under it."""
    across, down = towards.x - node.x, towards.y - node.y
    boxes_away = max(abs(across) / (node.width / 2 + 3), abs(down) / (NODE_HEIGHT / 2 + 3), 1)
    return round(node.x + across / boxes_away), round(node.y + down / boxes_away)
