"""Runs the recipes in docs/libraries.md, so that the page holds the only copy of each."""

import ast
import re
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "libraries.md"


def run_recipe(heading, **constants):
    """Run the Python block under `heading` with some constants changed, and return its globals."""
    page = PAGE.read_text(encoding="utf-8")
    block = re.search(rf"^## {heading}\n(?:(?!^## ).)*?^```python\n(.*?)^```", page, re.M | re.S)
    # Blank lines in front make tracebacks point into the page.
    tree = ast.parse("\n" * page.count("\n", 0, block.start(1)) + block[1])
    assignments = {ast.unparse(n.targets[0]): n for n in tree.body if isinstance(n, ast.Assign)}
    for name, value in constants.items():
        assignments[name].value = ast.Constant(value)
    names = {"__name__": "__main__"}
    exec(compile(ast.fix_missing_locations(tree), PAGE, "exec"), names)
    return names
