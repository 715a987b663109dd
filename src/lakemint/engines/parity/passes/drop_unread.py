"""Leaves out the stored columns that nothing refers to. Sail's time to parse and plan grows with each one."""

from sqlglot import exp


def drop_unread(tree: exp.Expr) -> exp.Expr:
    """Call once names are resolved: each table is then read by a SELECT of its own, which only renames its columns."""
    if not isinstance(tree, exp.Select):
        return tree
    read = {column.name for column in tree.find_all(exp.Column)}
    for table in list(tree.find_all(exp.Table)):
        if select := table.parent_select:
            select.set("expressions", [it for it in select.expressions if it.alias in read] or select.expressions[:1])
    return tree
