"""The whole tree as text: if-then rules, and Graphviz's DOT."""

from models.decision_tree.model import TreeModel
from models.decision_tree.reading import Condition
from models.decision_tree.wording import all_of, branch_text, quoted, rule_text

_MAX_CONDITIONS = 16


def as_rules(model: TreeModel) -> str:
    """One rule for each leaf. A long beginning is named once, as a case."""
    tree, lines = model.tree, []
    stack: list[tuple[int, str, list[Condition]]] = [(0, "", [])]
    while stack:
        node, case, conditions = stack.pop()
        children = tree.children(node)
        if not children:
            counts = ", ".join(f"{quoted(name)}: {n}" for name, n in model.counts(node).items())
            lines.append(f"{rule_text(conditions, model.label(node), case)}  [{counts}]\n")
            continue
        if (
            sum(len(c.value) if isinstance(c.value, list) else 1 for c in conditions)
            >= _MAX_CONDITIONS
        ):
            lines.append(f"CASE {node} IS {all_of(conditions, case)}\n")
            case, conditions = f"CASE {node}", []
        stack += [(c, case, [*conditions, model.reading.condition(c)]) for c in reversed(children)]
    return "".join(lines)


def as_dot(model: TreeModel) -> str:
    tree, lines = model.tree, ["digraph tree {", "  node [shape=box];"]
    for node, column in enumerate(tree.columns.tolist()):
        title = quoted(model.label(node)) if column < 0 else f"{model.reading.feature(column)}?"
        style = ", style=rounded" * (column < 0)
        lines.append(f'  {node} [label="{_escaped(title)}\\nrows: {tree.rows[node]:.0f}"{style}];')
        if node:
            answer = _escaped(branch_text(model.reading.condition(node)))
            lines.append(f'  {tree.parents[node]} -> {node} [label="{answer}"];')
    return "\n".join([*lines, "}\n"])


def _escaped(text: str) -> str:
    """Graphviz reads backslash escapes and HTML entities inside a quoted label."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return printable.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
