"""What an exported network needs beside its weights."""

from dataclasses import asdict
from typing import Any

from earmark.exporting.stamps import BLANK_STAMP
from earmark.model.file import ModelFile


def metadata(file: ModelFile) -> dict[str, Any]:
    spec = file.spec
    return {
        "labels": spec.labels,
        "thresholds": [rule.clip_threshold for rule in file.rules],
        "faint_dbfs": [rule.faint_dbfs for rule in file.rules],
        "rules": [asdict(rule) for rule in file.rules],
        "front_end": asdict(spec.front_end),
        "windowing": asdict(spec.windowing),
        "credit": spec.credit,
        "licence": spec.licence,
        "stamp": BLANK_STAMP,
    }
