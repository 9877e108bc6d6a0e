"""Prints the suites' results as Markdown tables, a row as soon as it is known."""


def print_header(*headings: str) -> None:
    print()
    print_row(*headings)
    print_row(*["---"] * len(headings))


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def marked(measured: str, *, is_met: bool) -> str:
    return measured if is_met else f"{measured} (missed)"


def ratio_cells(ratio: float, target: float) -> tuple[str, str]:
    """How many times as fast as the peer, and the target. The summary's chart reads these back."""
    return f"**{ratio:.1f}×**" if ratio >= target else f"{ratio:.2f}× (missed)", f"{target:g}×"


def print_limits_header() -> None:
    print_header("Work", "Measured", "Target")


def print_against_limit(name: str, value: float, limit: float, unit: str = "s") -> None:
    print_row(name, marked(f"{value:.3g} {unit}", is_met=value <= limit), f"{limit:g} {unit}")
