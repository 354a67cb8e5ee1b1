"""The paper's tables, worked out from the results."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from ell_experiments.evaluation.intervals import Estimate, estimate, paired_difference
from ell_experiments.evaluation.protocol import EPISODIC, LIFELONG, Method, Protocol
from ell_experiments.evaluation.results import Result, Results

Measure = Callable[[Result, str], float | None]
"""One scene's value, for one kind of inputs."""
Pretrained = Mapping[str, Sequence[float]]
"""The pre-trained model's mIoU in each test scene, by inputs."""


def _miou(result: Result, inputs: str, first: int, last: int) -> float | None:
    return result.mean_miou(inputs, first, last)


MEASURES: dict[str, Measure] = {
    "area / label (m2)": lambda result, _: result.area_per_label_m2,
    "area / step (m2)": lambda result, _: result.area_per_step_m2,
    "mIoU (1-50)": partial(_miou, first=1, last=50),
    "mIoU (51-100)": partial(_miou, first=51, last=100),
    **{f"mIoU at {n}": partial(_miou, first=n, last=n) for n in (5, 10, 20)},
    "final mIoU": lambda result, inputs: result.mious[inputs][-1],
    "labels": lambda result, _: result.labels,
}


@dataclass(frozen=True)
class Row:
    names: tuple[str, str, str]
    """Method, setup and inputs."""
    cells: list[Estimate]


@dataclass(frozen=True)
class Table:
    stem: str
    title: str
    columns: list[str]
    rows: list[Row]


def build_tables(protocol: Protocol, results: Results, pretrained: Pretrained) -> list[Table]:
    listed = {
        "table1": ("Table 1. Episodic and lifelong, on the test scenes", protocol.main),
        "table2": ("Table 2. Orders of the test scenes", protocol.orders),
        "table3": ("Table 3. Trained policies, on the validation scenes", protocol.ablations),
        "oracle_sweep": ("The oracle's threshold, on the validation scenes", protocol.sweep),
    }
    tables = [
        Table(stem, title, list(MEASURES), list(_rows(methods, results)))
        for stem, (title, methods) in listed.items()
    ]
    title = f"Pre-training on {protocol.config.pretrain_views} views of other buildings"
    rows = list(_pretraining_rows(protocol, results, pretrained))
    tables.append(Table("pretraining", title, ["mIoU", "local labels to match it"], rows))
    return [table for table in tables if table.rows]


def _rows(methods: Sequence[Method], results: Results) -> Iterator[Row]:
    """A row for each method, and below each pair of setups their difference, scene by scene."""
    episodes = {(method.name, method.setup): results.read(method) for method in methods}
    for inputs in dict.fromkeys(i for scenes in episodes.values() for i in scenes[0].mious):
        values = {
            names: [[measure(scene, inputs) for scene in scenes] for measure in MEASURES.values()]
            for names, scenes in episodes.items()
            if inputs in scenes[0].mious
        }
        for (name, setup), columns in values.items():
            yield Row((name, setup, inputs), [estimate(column) for column in columns])
            if setup == LIFELONG and (name, EPISODIC) in values:
                gains = list(map(paired_difference, columns, values[name, EPISODIC]))
                yield Row((name, "lifelong - episodic", inputs), gains)


def _pretraining_rows(
    protocol: Protocol, results: Results, pretrained: Pretrained
) -> Iterator[Row]:
    for inputs, mious in pretrained.items():
        baseline = protocol.pretraining
        yield Row((baseline.name, baseline.setup, inputs), [estimate(mious), estimate([])])
        for method in protocol.main:
            scenes = results.read(method)
            if method.setup == EPISODIC and inputs in scenes[0].mious:
                curves = [scene.mious[inputs] for scene in scenes]
                needed = estimate(map(_labels_to_reach, curves, mious))
                yield Row(
                    (method.name, method.setup, inputs), [estimate(c[-1] for c in curves), needed]
                )


def _labels_to_reach(curve: Sequence[float], miou: float) -> int | None:
    return next((labels for labels, value in enumerate(curve) if value >= miou), None)
