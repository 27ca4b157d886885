"""Refresh the tables of docs/paper.md from a finished study: `python scripts/quote_paper_study.py DIR`."""

import re
import sys
from pathlib import Path

from pmeos_mpi.formats.study_tables import load_study_result
from pmeos_mpi.report.paper_results import PaperResults
from pmeos_mpi.report.paper_sheets import sheets

PAGE = Path(__file__).parents[1] / "docs/paper.md"
folder = Path(sys.argv[1])
found = sheets(PaperResults.read(load_study_result(folder), folder))


def table(block: re.Match[str]) -> str:
    rows = found[block[1]].brief
    lines = [rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "\n".join([f"<!-- {block[1]} -->", *(f"| {' | '.join(line)} |" for line in lines), ""])


text = re.sub(r"<!-- (\w+) -->\n(\|.*\n)*", table, PAGE.read_text(encoding="utf-8"))
PAGE.write_text(text, encoding="utf-8")
