"""Runs the Python examples of a Markdown page, in order and in one namespace.

usage: python page_runner.py PAGE

A `text` block straight after a `python` block is what it must show: what it prints, and then the value of its last line
if that is an expression, as in a notebook. `...` there stands for anything, and the amount of white space is free.
A block that starts with `>>>` is a doctest.
"""

import ast
import contextlib
import doctest
import io
import re
import sys
from pathlib import Path

EXAMPLE = re.compile(r"^```(?:python|pycon)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.DOTALL | re.MULTILINE)
LENIENCE = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def shown_by(code, page, line, names):
    tree = ast.increment_lineno(ast.parse(code), line)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    with contextlib.redirect_stdout(io.StringIO()) as shown:
        exec(compile(tree, page, "exec"), names)
        if last and (value := eval(compile(ast.Expression(last.value), page, "eval"), names)) is not None:
            print(repr(value))
    return shown.getvalue()


def run_page(page):
    """Exits with a message at the first example that goes wrong."""
    text = Path(page).read_text()
    names = {"__name__": "__main__"}
    for example in EXAMPLE.finditer(text):
        code, expected = example.groups()
        line = text.count("\n", 0, example.start(1))
        if code.startswith(">>>"):
            test = doctest.DocTestParser().get_doctest(code, {}, page, page, line)
            test.globs = names
            if doctest.DocTestRunner(optionflags=LENIENCE).run(test, out=sys.stderr.write, clear_globs=False).failed:
                sys.exit(1)
            continue
        shown = shown_by(code, page, line, names)
        if expected is not None and not doctest.OutputChecker().check_output(expected, shown, LENIENCE):
            sys.exit(f"{page}:{line}: the page says\n{expected}\nbut the example shows\n{shown}")


if __name__ == "__main__":
    run_page(sys.argv[1])
