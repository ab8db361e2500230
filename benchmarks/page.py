"""Rewrite the tables of docs/benchmarks.md from saved results: python -m benchmarks.page FILE..."""

import json
import re
import sys
from pathlib import Path

from . import report
from .harness import SIZES

PAGE = Path(__file__).parents[1] / "docs/benchmarks.md"


def cell(result):
    if result is None:
        return ""
    peer, seconds = report.rival(result)
    ratio = f", {report.ratio(seconds / result['ours'])}" if peer else ""
    return report.duration(result["ours"]) + ratio


def every_job(results):
    sizes = [size for size in SIZES if any(size == own for own, _ in results)]
    lines = [f"| Job | Usual input | Fastest peer | {' | '.join(map(str.title, sizes))} |"]
    lines.append("|---|---|---|" + "--:|" * len(sizes))
    for (size, name), usual in results.items():
        if size == "usual":
            runs = [results.get((each, name)) for each in sizes]
            cells = [name, report.described(usual), report.rival(usual)[0], *map(cell, runs)]
            lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def main(paths):
    """Later files replace the rows of earlier ones."""
    results = {
        (result["size"], result["name"]): result
        for path in paths
        for result in json.loads(Path(path).read_text())["results"]
    }
    targets = [result for result in results.values() if result["target"]]
    with_targets = report.table(targets)
    if not all(result["reference"] for result in targets):
        with_targets = re.sub(r"[^|\n]*\|$", "", with_targets, flags=re.M)
    text = PAGE.read_text(encoding="utf-8")
    for name, table in (("targets", with_targets), ("every job", every_job(results))):
        marker = f"<!-- {name} -->"
        text = re.sub(f"{marker}.*?{marker}", f"{marker}\n\n{table}\n\n{marker}", text, flags=re.S)
    PAGE.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
