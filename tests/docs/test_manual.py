"""The manual's links lead somewhere, and its flags are the program's."""

import re
import shlex

from help_pages import ROOT, all_commands, flags_of, unknown_flags

PAGES = [page for pattern in ("*.md", "docs/**/*.md", "examples/**/*.md") for page in sorted(ROOT.glob(pattern))]
CODE_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)


def prose_of(page):
    return CODE_BLOCK.sub("", page.read_text())


def anchors_of(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.+)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(page))):
        if "://" in link:
            continue
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            yield link


def commands_in(page):
    """The words after each `fanfold` that starts a command in a shell block, or follows a launcher's flags."""
    for language, block in CODE_BLOCK.findall(page.read_text()):
        if language not in {"sh", "console"}:
            continue
        for line in block.replace("\\\n", " ").splitlines():
            if language == "console" and not line.startswith("$ "):
                continue
            if found := re.search(r"(?:^|\s|bin/)fanfold (.*?)(?: [|&#].*)?$", line):
                yield shlex.split(found[1])


def test_links():
    assert not [f"{page.relative_to(ROOT)}: {link}" for page in PAGES for link in broken_links(page)]


def test_commands_use_only_flags_that_exist():
    commands = [(page.name, words) for page in PAGES for words in commands_in(page)]
    assert len(commands) > 50
    assert not [(name, flag) for name, words in commands for flag in unknown_flags(words)]


def test_every_flag_is_in_the_manual():
    named = {word.lstrip("-") for page in PAGES for word in re.findall(r"(?<![\w-])--?[a-z][a-z-]*", page.read_text())}
    flags = [flag for command in all_commands() for flag in flags_of(command)]
    assert not [flag for flag in flags if not any(spelling.lstrip("-") in named for spelling in flag)]


def test_mistakes_are_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `--flag`, and C++\n[a](#a---flag-and-c) [b](page.md#gone) [`c`](gone.md)\n"
        "```sh\nmpirun -n 2 fanfold shuffle in --by a \\\n  --sorted | head -n 1\n"
        "fanfold pool submit --cpus 1 -- fanfold -f a.dml -stats -stat\n```\n"
    )
    assert list(broken_links(page)) == ["page.md#gone", "gone.md"]
    assert [unknown_flags(words) for words in commands_in(page)] == [["--sorted"], ["-stat"]]
