"""Which source fields an entity's columns read."""

import re
from functools import lru_cache

from sqlglot import exp

from lakemint.names import bronze_name
from lakemint.spec.entity import Entity
from lakemint.spec.sql import parse

FieldPath = tuple[str, ...]  # a bronze column, then the keys below it


def field_path(text: str) -> FieldPath:
    return tuple(name for part in text.split(".") if (name := bronze_name(part)))


def aliases(entity: Entity, name: str) -> list[FieldPath]:
    """The fields that may hold a column's value, best first. `a.b` may be nested, or a flat field of that name."""
    paths = (field_path(text) for text in entity.columns[name].from_ or (name,))
    return list(dict.fromkeys(choice for path in paths for choice in (path, ("_".join(path),))))


def free_columns(tree: exp.Expr) -> list[exp.Column]:
    """Column references, without the variables of lambda functions."""
    bound = {variable.name.lower() for function in tree.find_all(exp.Lambda) for variable in function.expressions}
    return [column for column in tree.find_all(exp.Column) if column.parts[0].name.lower() not in bound]


@lru_cache(maxsize=4096)
def _columns_in(sql: str) -> tuple[exp.Column, ...]:
    """Shared, so never to be changed."""
    return tuple(free_columns(parse(sql)))


def requirements(entity: Entity, name: str) -> list[list[FieldPath]]:
    """Groups of fields. A source has what the column needs when it has one field of each group."""
    if (sql := entity.columns[name].sql) is None:
        return [aliases(entity, name)]
    columns = _columns_in(sql)
    either = [c for c in columns if c.find_ancestor(exp.Coalesce, exp.Case, exp.If)]
    groups = [[c] for c in columns if not any(c is other for other in either)] + ([either] if either else [])
    return [[(column.name.lower(),) for column in group] for group in groups]


def delete_fields(entity: Entity) -> list[str]:
    """The bronze columns in `delete_when`. A silver column of the same name hides a bronze one."""
    used = {column.name.lower() for column in _columns_in(entity.delete_when)} if entity.delete_when else set()
    return sorted(used - {name.lower() for name in entity.columns})


def field_paths(entity: Entity) -> list[FieldPath]:
    paths = [path for name in entity.columns for group in requirements(entity, name) for path in group]
    return [path for path in dict.fromkeys([*paths, *((name,) for name in delete_fields(entity))]) if path[0][0] != "_"]


def declared_fields(entity: Entity) -> set[str]:
    return {path[0] for path in field_paths(entity)}


def value_paths(entity: Entity, name: str) -> list[FieldPath]:
    """The fields that a column's value is made of. One that only chooses among them, as in a CASE, is left out."""
    if (sql := entity.columns[name].sql) is None:
        return aliases(entity, name)
    columns = _columns_in(sql)
    carried = [column for column in columns if not _only_chooses(column)] or list(columns)
    return list(dict.fromkeys(narrowed_path(column) for column in carried if not column.name.startswith("_")))


def read_paths(entity: Entity, name: str) -> list[FieldPath]:
    """Every field that has a say in a column's value."""
    sql = entity.columns[name].sql
    return aliases(entity, name) if sql is None else [narrowed_path(column) for column in _columns_in(sql)]


def _only_chooses(node: exp.Expr) -> bool:
    while node.parent is not None:
        if isinstance(node.parent, exp.If | exp.Case) and node.arg_key == "this":
            return True
        node = node.parent
    return False


def narrowed_path(column: exp.Column) -> FieldPath:
    """`get_json_object(customer, '$.phone')` reads one field of `customer`."""
    call = column.parent
    is_lookup = isinstance(call, exp.JSONExtractScalar) and column.arg_key == "this"
    path = call.expression.sql() if call and is_lookup else ""
    below = field_path(path) if re.fullmatch(r"'\$(\.\w+)+'", path) else ()
    return (column.name.lower(), *below)
