"""The statements that every framework's migrations run. None has parameters."""

import json
import operator
import re
from collections.abc import Callable, Iterable, Sequence
from importlib.resources import files
from typing import Any

from ._input import Error
from ._layouts import PRESETS, Layout

# Runs a statement as it is, and returns its rows.
Run = Callable[[str], Sequence[Sequence[Any]]]


def install_statements(*, full: bool = False) -> list[str]:
    """What installs or updates pg_shardid. Run them in one transaction, with no parameters.

    They choose the native extension if the server has it, and else the SQL edition.
    With `full`, that includes conversions and partition upkeep.
    """
    bundle: dict[str, list[str]] = json.loads((files(__package__) / "sql.json").read_bytes())
    return bundle["full" if full else "core"]


def has_function(run: Run, name: str) -> bool:
    """Whether schema shardid has it."""
    where = f"pronamespace = to_regnamespace('shardid') AND proname = {literal(name)}"
    return bool(run(f"SELECT 1 FROM pg_proc WHERE {where}"))


def has_id_trigger(run: Run, table: str, column: str) -> bool:
    """Whether a trigger on a table or its partitions fills a column with IDs."""
    argument = f"convert_to({literal(column)}, getdatabaseencoding()) || decode('00', 'hex')"
    ours = (
        "proname IN ('next_id_trigger', 'next_id_parent_trigger') "
        f"AND position({argument} IN tgargs) = 1"
    )
    # Upwards from the triggers, since pg_partition_tree would lock every partition.
    triggers = run(
        f"SELECT DISTINCT {ours}, prosrc FROM pg_trigger JOIN pg_proc ON pg_proc.oid = tgfoid "
        f"WHERE CASE WHEN NOT tgisinternal OR tgconstraint = 0 THEN ({ours} OR prosrc ~* 'next_id') "
        f"AND to_regclass({literal(table)}) IN "
        "(SELECT tgrelid UNION ALL SELECT relid FROM pg_partition_ancestors(tgrelid)) END"
    )
    # One shard is not safe either, since the trigger may leave some rows to the sequence.
    key = rf'\bnew\."?{re.escape(column)}\b"?'
    assignment = rf"(?i)(?<!if ){key}\s*:?=|\binto\s+(strict\s+)?{key}"
    return any(is_ours or re.search(assignment, source) for is_ours, source in triggers)


def is_full(run: Run) -> bool:
    """An update must not leave the conversions behind."""
    return has_function(run, "keep_partitions")


def database_layout(run: Run) -> str:
    if not has_function(run, "layout"):
        return "instagram"
    return str(run("SELECT shardid.layout()::text")[0][0])


def common_layout(layouts: Iterable[str | None]) -> str | None:
    """The layout that a new installation takes: the one that all keys name, if there is one."""
    distinct = {layout and Layout.parse(layout): layout for layout in layouts}
    return distinct.popitem()[1] if len(distinct) == 1 else None


def literal(text: str) -> str:
    quoted = "'" + text.replace("'", "''").replace("\\", "\\\\") + "'"
    return f"E{quoted}" if "\\" in text else quoted


def next_id(shard: int | None, layout: str) -> str:
    """A column's default. With exact types, no other role's overload can take the call."""
    arguments = ["shardid.current_shard()" if shard is None else f"{operator.index(shard)}::bigint"]
    parsed = Layout.parse(layout)
    last = 2**parsed.shard_bits - 1
    # PostgreSQL would accept the default, and then refuse every insert.
    if shard is not None and not 0 <= shard <= last:
        raise Error(f"shard {shard} is out of range: layout {layout} has shards 0 to {last}")
    if parsed != PRESETS["instagram"]:
        arguments.append(f"{literal(layout)}::id_layout")
    return f"next_id({', '.join(arguments)})"


def use_layout(layout: str) -> str:
    return f"SELECT shardid.use_layout({literal(layout)})"


def check_layout(layout: str) -> str:
    """Calls `next_id`, for its error, only where the stored list of layouts lacks this one."""
    typed = f"{literal(layout)}::id_layout"
    holder = "pg_proc WHERE oid = to_regprocedure('shardid_layouts()')"
    allowed = f"coalesce((SELECT split_part(prosrc, '''', 2) FROM {holder}), 'instagram')"
    return (
        f"SELECT next_id(0::bigint, {typed}) FROM shardid.describe({typed})\n"
        f"WHERE layout::text <> ALL (string_to_array({allowed}, ' '))"
    )


def conversion(
    table: str,
    column: str,
    shard: int | None,
    layout: str | None,
    *,
    online: bool,
    also: Sequence[str],
    accept: Sequence[str],
) -> str:
    """The call that converts a table, or that lists the statements which convert it online."""
    arguments = [literal(table), "NULL" if shard is None else str(operator.index(shard))]
    arguments += [literal(column), literal(layout) if layout else "NULL"]
    if isinstance(also, str) or isinstance(accept, str):
        raise TypeError("also and accept are lists: put the name in brackets")
    # The migration changes the models too, so their width is no risk.
    for name, values in ("also", also), ("accept", [*accept, "models"]):
        if values:
            arguments.append(f"{name} => ARRAY[{', '.join(map(literal, values))}]")
    call = ", ".join(arguments)
    if online:
        return f"SELECT statement FROM shardid.convert_online_plan({call}) ORDER BY step"
    return f"SELECT shardid.convert({call})"
