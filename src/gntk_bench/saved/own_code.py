"""A model calls a user's functions by name, so it must notice if they have been edited since."""

import ast
import inspect
import logging
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType

from gntk_bench.errors import InputError
from gntk_bench.fingerprints import fingerprint

log = logging.getLogger(__name__)

_Definition = ast.FunctionDef | ast.ClassDef
_INSTALLED = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]


def hashes_of(names: Iterable[str]) -> dict[str, str]:
    """For each `module:name` that is not ours, and for what it uses from the user's other files."""
    hashes, waiting = {}, list(names)
    while waiting:
        name = waiting.pop()
        module = sys.modules.get(name.partition(":")[0])
        if module and name not in hashes and not _is_ours(name):
            statements = _statements_behind(name, module)
            hashes[name] = fingerprint(*map(ast.unparse, statements))
            waiting += _imported(statements, module)
    return hashes


def _is_ours(name: str) -> bool:
    return name.startswith(("gntk_bench.", "gntk_bench:")) or name == "gntk_bench"


def require_unchanged(names: Iterable[str], hashes: Mapping[str, str] | None) -> None:
    """A model from the first release has no `hashes`."""
    if hashes is None and (own := sorted({name for name in names if not _is_ours(name)})):
        text = "warning: an earlier release saved this model, so an edit to %s would go unnoticed"
        log.warning(text, ", ".join(own))
    for name, saved in (hashes or {}).items():
        try:
            module = import_module(name.partition(":")[0])
        except ImportError:
            raise InputError(f"the model needs {name}: put it on PYTHONPATH") from None
        if fingerprint(*map(ast.unparse, _statements_behind(name, module))) != saved:
            raise InputError(
                f"{name} has changed since the model was saved, so its predictions would be "
                f"wrong: restore {getattr(module, '__file__', name)}, or train the model again"
            )


def _statements_behind(name: str, module: ModuleType) -> list[ast.stmt]:
    """The module's, without docstrings, and without definitions that `name` does not reach."""
    try:
        tree = ast.parse(inspect.getsource(module))
    except (OSError, TypeError):  # compiled, or typed at a prompt
        return []
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | _Definition) and ast.get_docstring(node) is not None:
            del node.body[0]
    if ":" not in name:
        return tree.body
    reached = {name.partition(":")[2].partition(".")[0]}
    while True:
        kept = [s for s in tree.body if not (bound := _bound_by(s)) or bound & reached]
        used = {node.id for s in kept for node in ast.walk(s) if isinstance(node, ast.Name)}
        if used <= reached:
            return kept
        reached |= used


def _bound_by(statement: ast.stmt) -> set[str]:
    """The names that it defines. None, for a statement that may do more than that."""
    if isinstance(statement, _Definition):
        return set() if statement.decorator_list else {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {(alias.asname or alias.name).partition(".")[0] for alias in statement.names} - {"*"}
    if isinstance(statement, ast.Assign) and all(
        isinstance(target, ast.Name) for target in statement.targets
    ):
        return set(map(ast.unparse, statement.targets))
    return set()


def _imported(statements: list[ast.stmt], module: ModuleType) -> Iterator[str]:
    """What they import from files that no installer put there."""
    names = []
    for node in (node for statement in statements for node in ast.walk(statement)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), module.__package__)
            for alias in node.names:
                inner = f"{source}.{alias.name}"
                whole = source if alias.name == "*" else inner if inner in sys.modules else None
                names.append(whole or f"{source}:{alias.name}")
    for name in names:
        file = getattr(sys.modules.get(name.partition(":")[0]), "__file__", None)
        if file and not any(map(Path(file).is_relative_to, _INSTALLED)):
            yield name
