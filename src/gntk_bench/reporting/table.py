"""A table of text, in each format. No cell is ever read as markup or as a formula."""

import csv
import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from tabulate import tabulate

from gntk_bench.conversion.values import never_a_formula

_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        **{character: f"{{{character}}}" for character in "[]*"},  # `\\` would take them as options
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
    }
)
_FIGURES = re.compile(r"[-+]?\d[\d.,e+-]*( ± [\d.e+-]+)?!?")

Standing = Literal["best", "tied"]


class Marked(str):
    """A cell with the best score, or one that is tied with it."""

    standing: Standing

    def __new__(cls, text: str, standing: Standing) -> "Marked":
        cell = super().__new__(cls, text)
        cell.standing = standing
        return cell


@dataclass(frozen=True)
class Table:
    """`name` is its files' stem, and so is never a user's text."""

    name: str
    title: str
    caption: str
    header: list[str]
    rows: list[list[str]]

    @property
    def numeric(self) -> list[bool]:
        columns = zip(*self.rows, strict=True)
        return [all(_FIGURES.fullmatch(cell) for cell in column if cell) for column in columns]

    def without_empty_columns(self) -> "Table":
        kept = [k for k in range(len(self.header)) if any(row[k] for row in self.rows)]
        header, *rows = ([line[k] for k in kept] for line in (self.header, *self.rows))
        return Table(self.name, self.title, self.caption, header, rows)

    def markdown(self) -> str:
        def text(cell: str) -> str:
            return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", _one_line(cell))

        grid = tabulate(
            self._cells(text, best="**{}**", tied="*{}*"),
            list(map(text, self.header)),
            "pipe",
            disable_numparse=True,
            colalign=["right" if numeric else "left" for numeric in self.numeric],
        )
        return f"## {text(self.title)}\n\n{grid}\n\n{text(self.caption)}\n"

    def latex(self) -> str:
        def text(cell: str) -> str:
            return _one_line(cell).translate(_LATEX)

        rows = self._cells(text, best=r"\textbf{{{}}}", tied=r"\textit{{{}}}")
        head, *body = (" & ".join(row) + r" \\" for row in (map(text, self.header), *rows))
        columns = "".join("r" if numeric else "l" for numeric in self.numeric)
        return "\n".join(
            [
                r"% Needs \usepackage{booktabs,adjustbox}",
                r"\begin{table}",
                rf"\caption{{{text(self.title)}. {text(self.caption)}}}",
                r"\centering\begin{adjustbox}{max totalsize={\linewidth}{0.8\textheight}}",
                *(rf"\begin{{tabular}}{{{columns}}}", r"\toprule", head, r"\midrule", *body),
                *(r"\bottomrule", r"\end{tabular}", r"\end{adjustbox}", r"\end{table}", ""),
            ]
        )

    def csv(self) -> str:
        output = io.StringIO()
        csv.writer(output).writerows(map(never_a_formula, row) for row in (self.header, *self.rows))
        return output.getvalue()

    def _cells(self, escape: Callable[[str], str], **marks: str) -> list[list[str]]:
        def cell(text: str) -> str:
            form = marks[text.standing] if isinstance(text, Marked) else "{}"
            return form.format(escape(text))

        return [list(map(cell, row)) for row in self.rows]


def _one_line(cell: str) -> str:
    return " ".join(cell.split())
