"""A study's figures and report.html."""

from pathlib import Path

from pmeos_mpi.formats.study_tables import StudyResult
from pmeos_mpi.runtime.pool import Pool


def write_study_report(study: StudyResult, folder: Path, pool: Pool) -> None:
    """Every rank calls this."""
    if study.kind == "paper":
        from pmeos_mpi.report.paper_page import write_paper_report

        write_paper_report(study, folder, pool)
