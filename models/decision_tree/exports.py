"""The whole tree as text: if-then rules, and Graphviz's DOT."""

from models.decision_tree.conditions import Condition, all_of, branch_text, quoted, rule_text
from models.decision_tree.model import TreeModel

_MAX_CONDITIONS = 16


def as_rules(model: TreeModel) -> str:
    """One rule for each leaf. A long prefix that rules share is written once, as a `CASE`."""
    nodes, lines = model.tree.nodes, []
    stack: list[tuple[int, str, list[Condition]]] = [(0, "", [])]
    while stack:
        node, case, conditions = stack.pop()
        children = nodes.children(node)
        if not children:
            counts = ", ".join(f"{quoted(name)}: {n}" for name, n in model.counts(node).items())
            lines.append(f"{rule_text(conditions, model.label(node), case)}  [{counts}]\n")
            continue
        length = sum(len(c.value) if isinstance(c.value, list) else 1 for c in conditions)
        if length >= _MAX_CONDITIONS:
            lines.append(f"CASE {node} IS {all_of(conditions, case)}\n")
            case, conditions = f"CASE {node}", []
        stack += [(c, case, [*conditions, model.splits.condition(c)]) for c in reversed(children)]
    return "".join(lines)


def as_dot(model: TreeModel) -> str:
    nodes, lines = model.tree.nodes, ["digraph tree {", "  node [shape=box];"]
    for node, column in enumerate(nodes.columns.tolist()):
        title = quoted(model.label(node)) if column < 0 else f"{model.splits.feature(column)}?"
        rows = int(model.tree.rows[node])
        style = ", style=rounded" * (column < 0)
        lines.append(f'  {node} [label="{_escaped(title)}\\nrows: {rows}"{style}];')
        if node:
            answer = _escaped(branch_text(model.splits.condition(node)))
            lines.append(f'  {nodes.parents[node]} -> {node} [label="{answer}"];')
    return "\n".join([*lines, "}\n"])


def _escaped(text: str) -> str:
    """Graphviz reads backslash escapes and HTML entities inside a quoted label."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return printable.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
