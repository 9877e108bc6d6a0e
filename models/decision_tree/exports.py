"""The whole tree as text: if-then rules, and Graphviz's DOT."""

from models.decision_tree.conditions import Condition, all_of, branch_text, rule_text
from models.decision_tree.model import TreeModel

_MAX_CONDITIONS = 16


def as_rules(model: TreeModel) -> str:
    """One rule for each leaf. A long prefix that rules share is written once, as a `CASE`."""
    nodes, answers, lines = model.tree.nodes, model.node_answers(), []
    stack: list[tuple[int, str, list[Condition]]] = [(0, "", [])]
    while stack:
        node, case, conditions = stack.pop()
        children = nodes.children(node)
        if not children:
            rule = rule_text(conditions, model.answer_text(answers[node]), case)
            lines.append(
                f"{rule}  [{model.rows_text(node)}]  {model.certainty_text(answers[node])}\n"
            )
            continue
        length = sum(len(c.value) if isinstance(c.value, list) else 1 for c in conditions)
        if length >= _MAX_CONDITIONS:
            lines.append(f"CASE {node} IS {all_of(conditions, case)}\n")
            case, conditions = f"CASE {node}", []
        stack += [(c, case, [*conditions, model.splits.condition(c)]) for c in reversed(children)]
    return "".join(lines)


def as_dot(model: TreeModel) -> str:
    nodes, lines = model.tree.nodes, ["digraph tree {", "  node [shape=box];"]
    for node, answer in enumerate(model.node_answers()):
        if (column := nodes.columns[node]) < 0:
            title = f"{_escaped(model.answer_text(answer))}\\n{model.certainty_text(answer)}"
        else:
            title = _escaped(f"{model.splits.feature(column)}?")
        rows, style = int(model.tree.rows[node]), ", style=rounded" * int(column < 0)
        lines.append(f'  {node} [label="{title}\\nrows: {rows}"{style}];')
        if node:
            branch = _escaped(branch_text(model.splits.condition(node)))
            lines.append(f'  {nodes.parents[node]} -> {node} [label="{branch}"];')
    return "\n".join([*lines, "}\n"])


def _escaped(text: str) -> str:
    """Graphviz reads backslash escapes and HTML entities inside a quoted label."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return printable.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
