"""What an exported network needs beside its weights."""

import json
from dataclasses import asdict

from earmark.model.file import ModelFile


def metadata(file: ModelFile) -> dict[str, str]:
    """Each value is JSON."""
    fields = asdict(file.spec)
    fields["thresholds"] = [rule.clip_threshold for rule in file.rules]
    fields["faint_dbfs"] = [rule.faint_dbfs for rule in file.rules]
    return {
        key: json.dumps(fields[key])
        for key in ("labels", "thresholds", "faint_dbfs", "front_end", "windowing", "credit", "licence")
    }
