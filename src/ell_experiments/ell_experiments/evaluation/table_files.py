"""A table as CSV, as LaTeX, and as the text of its cells."""

from __future__ import annotations

import csv
import io

from ell_experiments.evaluation.intervals import Estimate
from ell_experiments.evaluation.tables import Table

NAME_COLUMNS = ("method", "setup", "inputs")
_LATEX = str.maketrans(
    {c: "\\" + c for c in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
    | {"[": "{[}", "*": "{*}"}
)


def cell_text(cell: Estimate, column: str) -> str:
    """Such as '0.412 ± 0.031 (6)': the mean, its 95% interval, and the number of scenes."""
    digits = 1 if "labels" in column else 2 if column.startswith("area / label") else 3
    mean = "-" if cell.mean is None else f"{cell.mean:.{digits}f}"
    interval = "" if cell.half_width is None else f" ± {cell.half_width:.{digits}f}"
    return f"{mean}{interval} ({cell.scenes})"


def as_csv(table: Table) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    parts = (c + part for c in table.columns for part in ("", " ci95", " scenes"))
    writer.writerow([*NAME_COLUMNS, *parts])
    for row in table.rows:
        # A spreadsheet would run a name that starts like a formula.
        names = [f"'{name}" if name.lstrip()[:1] in tuple("=+-@") else name for name in row.names]
        writer.writerow([*names, *(value for cell in row.cells for value in cell)])
    return text.getvalue()


def as_latex(table: Table) -> str:
    """A `tabular` that needs no package."""

    def line(cells: list[str]) -> str:
        return " & ".join(cell.translate(_LATEX) for cell in cells) + r" \\"

    body = [line([*row.names, *map(cell_text, row.cells, table.columns)]) for row in table.rows]
    begin = r"\begin{tabular}{lll" + "r" * len(table.columns) + "}"
    header = line([*NAME_COLUMNS, *table.columns])
    rule = r"\hline"
    return "\n".join(
        [f"% {table.title}", begin, rule, header, rule, *body, rule, "\\end{tabular}\n"]
    )
