"""A notebook's parameters: the assignments in its cells tagged ``parameters``.

Each reads ``name: Quantity = default  # meaning``, where the type and the meaning are optional.
"""

import ast
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import Annotated, Any, NamedTuple, get_origin

from pydantic import Field

from mrl.book.files import read_cells
from mrl.experiments import quantities
from mrl.experiments.files import parse_yaml
from mrl.experiments.quantities import InputError, checked, unknown

PYTHON_TYPES = {
    "bool": quantities.Flag,
    "str": quantities.Text,
    "int": Annotated[int, Field(description="a whole number")],
    "float": Annotated[float, Field(strict=True, description="a number")],
    "list": Annotated[list[Any], Field(description="a list, such as [1, 2]")],
}
ANYTHING = Annotated[Any, Field(description="any value")]


class Declaration(NamedTuple):
    quantity: Any
    default: Any
    meaning: str


def _assignments(source: str) -> Iterator[tuple[str, str, slice]]:
    """Each name, its type if it has one, and the bytes of the source that give its value."""
    starts = [0, *(match.end() for match in re.finditer(b"\n", source.encode()))]
    try:
        code = ast.parse(re.sub(r"(?m)^[%!].*", "", source))  # without IPython's magics
    except SyntaxError as error:
        raise InputError(f"The parameters cell is not valid Python: {error}.") from None
    for statement in code.body:
        match statement:
            case ast.AnnAssign(ast.Name(name), annotation, ast.expr() as value):
                declared = ast.unparse(annotation).partition("[")[0].rpartition(".")[2]
            case ast.Assign([ast.Name(name)], value):
                declared = ""
            case _:
                continue
        end = starts[(value.end_lineno or 1) - 1] + (value.end_col_offset or 0)
        yield name, declared, slice(starts[value.lineno - 1] + value.col_offset, end)


def _quantity(declared: str) -> Any:
    ours = getattr(quantities, declared, None)
    return ours if get_origin(ours) is Annotated else PYTHON_TYPES.get(declared, ANYTHING)


def parameters(notebook: Path) -> dict[str, Declaration]:
    cells = (cell for cell in read_cells(notebook) if cell["cell_type"] == "code")
    found = {}
    for source in (cell["source"] for cell in cells if "parameters" in cell["tags"]):
        for name, declared, place in _assignments(source):
            default = source.encode()[place].decode()
            try:
                default = ast.literal_eval(f"({default})")
                declared = declared or type(default).__name__
            except ValueError:
                pass  # an expression, which only the notebook can work out
            after = source.encode()[place.stop :].decode().partition("\n")[0]
            found[name] = Declaration(_quantity(declared), default, after.partition("#")[2].strip())
    return found


def checked_parameters(notebook: Path, typed: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """Read names and values as typed on a command line."""
    known, values = parameters(notebook), {}
    for name, text in typed:
        if not known:
            raise InputError(f"To set {name}, assign it in a cell tagged 'parameters'.")
        if name not in known:
            raise unknown("parameter", name, known)
        if name in values:
            raise InputError(f"{name} is given twice.")
        quantity = known[name].quantity
        is_text = isinstance(known[name].default, str) and quantity is quantities.Text
        values[name] = checked(name, quantity, text if is_text else parse_yaml(text, name))
    return values


def _as_code(value: Any) -> str:
    """Python that gives a value read from YAML, whatever the notebook has imported."""
    match value:
        case dict():
            return "{" + ", ".join(f"{_as_code(k)}: {_as_code(v)}" for k, v in value.items()) + "}"
        case list():
            return f"[{', '.join(map(_as_code, value))}]"
        case date():
            return f"__import__('datetime').{type(value).__name__}.fromisoformat('{value}')"
        case float() if not math.isfinite(value):
            return f"float('{value}')"
    return repr(value)


def set_parameters(notebook: Any, values: Mapping[str, Any]) -> None:
    """Write each value in place of its default, so that no line can see or restore the old one."""
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        if {"parameters", "injected-parameters"} & {*cell.metadata.get("tags", ())}:
            source = bytearray(cell.source.encode())
            for name, _, place in reversed(list(_assignments(cell.source))):
                if name in values:
                    source[place] = _as_code(values[name]).encode()
            cell.source = source.decode()
