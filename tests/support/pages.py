"""The Python on a page of the docs."""

import re

BLOCK = re.compile(r"^```python\n(.*?)^```", re.M | re.S)


def run_page(page):
    text, names = page.read_text("utf-8"), {"__name__": "page"}
    for block in BLOCK.finditer(text):
        exec(compile("\n" * text.count("\n", 0, block.start(1)) + block[1], page, "exec"), names)
