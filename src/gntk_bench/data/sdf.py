"""SDF. RDKit reads each structure. Its reading of data fields stops silently at a slight flaw."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gntk_bench.conversion.atoms import rdkit

_FIELD = re.compile(r"^ *>[^<\n]*<(.*)>[^>\n]*$", re.MULTILINE)
_END = re.compile(r"^M +END.*\n?", re.MULTILINE)
_COUNTS = re.compile(r"[ \d]{6}.*V[23]000\s*")


@dataclass(frozen=True)
class Record:
    """`molecule` is None if it cannot be read."""

    line: int
    title: str
    molecule: Any
    fields: dict[str, str]


def read_records(text: str) -> Iterator[Record]:
    chem, _quiet = rdkit()
    line = 1
    for record in re.split(r"^ *\$\$\$\$.*\n?", text, flags=re.MULTILINE):
        if record.strip():
            structure, *rest = _END.split(record)
            lines = _standard_lines(structure)
            block = "\n".join([*lines, "M  END\n"])
            molecule = chem.MolFromMolBlock(block) if len(rest) == 1 else None
            yield Record(line, lines[0].strip(), molecule, _fields("".join(rest)))
        line += record.count("\n") + 1


def _standard_lines(structure: str) -> list[str]:
    """Three lines of header, whether some were lost or added; and no blank line after them."""
    lines = structure.split("\n")
    counts = next((k for k, line in enumerate(lines) if _COUNTS.fullmatch(line)), 3)
    return ["", "", "", *lines[:counts]][-3:] + [line for line in lines[counts:] if line.strip()]


def _fields(text: str) -> dict[str, str]:
    _, *parts = _FIELD.split(text)
    values = (re.split(r"\n[ \t]*\n", part.strip())[0].strip() for part in parts[1::2])
    return {name: value for name, value in zip(parts[::2], values, strict=True) if name}
