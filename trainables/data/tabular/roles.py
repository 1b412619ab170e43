"""The columns that the options name, as the table spells them."""

from dataclasses import dataclass

import pyarrow as pa

from trainables.data.tabular.options import TableOptions
from trainables.data.tabular.reading import Table
from trainables.errors import InputError


@dataclass(frozen=True)
class Roles:
    target: str
    drop: list[str]
    keep: list[str]
    categorical: list[str]
    group: str | None
    time: str | None
    weight: str | None
    found: tuple[str, ...] = ()
    """The group or time, if the user did not name it. Rows that lack one are then not refused."""


def find_roles(table: Table, options: TableOptions) -> Roles:
    declared = [name for name, kind in table.types.items() if isinstance(kind, pa.DictionaryType)]
    given = [table.find(name, "categorical") for name in options.categorical or []]
    roles = Roles(
        target=table.find(options.target, "target"),
        drop=[table.find(name, "drop") for name in options.drop or []],
        keep=[table.find(name, "keep") for name in options.keep or []],
        categorical=[*given, *declared],
        group=table.find(options.group, "group") if options.group else None,
        time=table.find(options.time, "time") if options.time else None,
        weight=table.find(options.weight, "weight") if options.weight else None,
    )
    if roles.weight and roles.weight in (roles.target, roles.group, roles.time):
        raise InputError(f"weight: the column {roles.weight!r} already has another role.")
    if roles.target in (*roles.drop, roles.group, roles.time):
        raise InputError(f"{roles.target!r} is the target: it cannot be dropped, or split by.")
    return roles
