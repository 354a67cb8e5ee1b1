"""`ell evaluate`: does the jobs that are left, then writes the tables, the figures and the page."""

from __future__ import annotations

from concurrent.futures import FIRST_EXCEPTION, wait
from pathlib import Path

import yaml

from ell_core.errors import InputError
from ell_core.files import write_atomic
from ell_experiments import figures
from ell_experiments.console import console, progress_bar
from ell_experiments.evaluation import plots, table_files
from ell_experiments.evaluation.config import EvaluateConfig
from ell_experiments.evaluation.intervals import estimate
from ell_experiments.evaluation.jobs import do_job, do_pretraining, plan_jobs
from ell_experiments.evaluation.protocol import Protocol, settings_key
from ell_experiments.evaluation.results import Results, read_versioned
from ell_experiments.evaluation.tables import Pretrained, build_tables
from ell_experiments.run_folder import free_run_folder
from ell_experiments.workers import worker_pool

SETTINGS_FILE = "evaluation.yaml"


def evaluate(config: EvaluateConfig) -> None:
    out = config.out.absolute()
    if not (out / SETTINGS_FILE).exists():
        free_run_folder(out)
    protocol, results = Protocol(config), Results(out)
    settings = config.model_dump(mode="json", exclude={"out", "agent", "episodic"})
    pretraining = results.pretraining_path(
        settings_key({"of": [protocol.pretraining.key, protocol.train, config.pretrain_views]})
    )
    plan_jobs(protocol.methods, results, 1)  # a wrong agent or checkpoint fails here, at once
    write_atomic(out / SETTINGS_FILE, yaml.safe_dump(settings))
    _compute(protocol, results, pretraining)
    pretrained = read_versioned(pretraining)["mious"] if protocol.train else {}
    write_atomic(out / "report.html", _write_outputs(out, protocol, results, pretrained, settings))
    print(config.out / "report.html")


def _compute(protocol: Protocol, results: Results, pretraining: Path) -> None:
    config, methods = protocol.config, protocol.methods
    total = sum(len(method.config.scene) for method in methods)

    def done() -> int:
        return total - sum(len(results.missing(method)) for method in methods)

    needs_pretraining = protocol.train and not pretraining.exists()
    if done() == total and not needs_pretraining:
        return
    console.print(f"{total - done()} of {total} episodes to run")
    with worker_pool(config.workers, config.ray_address) as (submit, count), progress_bar() as bar:
        pending = {submit(do_job, job, results) for job in plan_jobs(methods, results, count)}
        if needs_pretraining:
            arguments = (protocol.pretraining, protocol.train, config.pretrain_views, pretraining)
            pending.add(submit(do_pretraining, *arguments))
        task = bar.add_task("episodes", total=total, status="")
        while pending:
            finished, pending = wait(pending, timeout=2, return_when=FIRST_EXCEPTION)
            for future in finished:
                future.result()
            bar.update(task, completed=done())
    if done() < total:
        raise InputError(
            f"the workers' results are not in {config.out}: use a folder that all share"
        )


def _write_outputs(
    out: Path, protocol: Protocol, results: Results, pretrained: Pretrained, settings: dict
) -> str:
    """Write each table and figure as a file of its own, and return the page that has them all."""
    tables = build_tables(protocol, results, pretrained)
    for table in tables:
        write_atomic(out / f"{table.stem}.csv", table_files.as_csv(table))
        write_atomic(out / f"{table.stem}.tex", table_files.as_latex(table))
    drawn = {}
    for inputs in dict.fromkeys(row.names[2] for row in tables[0].rows):
        baseline = estimate(pretrained.get(inputs, ())).mean
        figure = plots.curves(protocol.main, results, inputs, baseline)
        drawn[f"figure3_{inputs}", f"Figure 3. Means and 95% intervals, {inputs}"] = figure
    for name in ("ppo", "oracle"):
        if pictures := plots.first_labels([m for m in protocol.main if m.name == name], results):
            title = f"Figures 4 to 6. The first labels of agent {name} in the last scene"
            drawn[f"figure4-6_{name}", title] = pictures
    uris = {}
    for (stem, title), figure in drawn.items():
        png = figures.figure_png(figure)
        write_atomic(out / f"{stem}.png", png)
        uris[title] = figures.data_uri("png", png)
    return figures.render_page(
        "evaluation.html",
        tables=tables,
        figures=uris,
        settings=settings,
        name_columns=table_files.NAME_COLUMNS,
        cell_text=table_files.cell_text,
    )
