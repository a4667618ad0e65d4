"""Prints src/library/inherent.txt, the inherent methods of other crates' types, from their documentation.

usage: inherent.py STD_HTML CRATES_HTML
"""

import html
import re
import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

PRIMITIVES = "bool char f32 f64 i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize array slice str"
OF_STD = [f"primitive.{name}" for name in PRIMITIVES.split()] + [
    "array/struct.IntoIter",
    "cmp/enum.Ordering",
    "iter/struct.Peekable",
    "num/struct.Wrapping",
    "ops/struct.Range",
    "ops/struct.RangeFrom",
    "ops/struct.RangeInclusive",
    "ops/struct.RangeTo",
    "ops/struct.RangeToInclusive",
    "option/enum.Option",
    "result/enum.Result",
    "slice/struct.ChunksExact",
    "slice/struct.ChunksExactMut",
    "slice/struct.Iter",
    "slice/struct.IterMut",
]
OF_CRATES = ["half/struct.bf16", "half/struct.f16", "num_complex/struct.Complex"] + [
    f"glam/{scalar}/struct.{prefix}Vec{lanes}"
    for scalar, prefix in [("f32", ""), ("f64", "D"), ("i32", "I"), ("u32", "U")]
    for lanes in "234"
]


def plain(markup: str) -> str:
    return html.unescape(re.sub(r"<[^>]*>", "", markup))


def owner(page: Path, header: str) -> str | None:
    """How the table names the type of an impl. The page of slices also has those of `Box<[T]>`."""
    name = page.stem.split(".")[1]
    if name == "array":
        return "[T;N]"
    if name != "slice":
        return name
    element = re.match(r"impl(?:<[^>]*>)? \[(\w+)?", header)
    if element is None:
        return None
    return f"[{element[1]}]" if element[1] in PRIMITIVES.split() else "[T]"


def methods(page: Path) -> Iterator[tuple[str, str, str]]:
    """The type, receiver and name of each stable method that is safe."""
    after = page.read_text().split('id="implementations-list"')[1]
    for block in after.split("<h2 ")[0].split('<h3 class="code-header">')[1:]:
        name = owner(page, plain(block.split("</h3>")[0]))
        for member in block.split('<h4 class="code-header">')[1:]:
            signature, rest = member.split("</h4>", 1)
            found = re.match(
                r"pub (?:const )?fn (\w+)[^(]*\(\s*(&mut |&)?self[,)]", plain(signature)
            )
            if name and found and 'class="stab unstable"' not in rest.split("</summary>")[0]:
                yield name, f"{found[2] or ''}self", found[1]


def main() -> None:
    std, crates = map(Path, sys.argv[1:])
    pages = [std / f"std/{page}.html" for page in OF_STD]
    pages += [crates / f"{page}.html" for page in OF_CRATES]
    owners: dict[tuple[str, str], set[str]] = defaultdict(set)
    for page in pages:
        for name, receiver, method in methods(page):
            owners[receiver, method].add(name)
    rows: dict[tuple[str, str], list[str]] = defaultdict(list)
    for (receiver, method), names in sorted(owners.items()):
        rows[" ".join(sorted(names)), receiver].append(method)
    paragraphs = (
        f"{types}\n{receiver}\n{textwrap.fill(' '.join(row), 100)}"
        for (types, receiver), row in sorted(rows.items())
    )
    print("\n\n".join(paragraphs))


if __name__ == "__main__":
    main()
