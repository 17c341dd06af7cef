"""What an exported network needs beside its weights."""

import json
from dataclasses import asdict

from earmark.model.spec import Spec


def metadata(spec: Spec) -> dict[str, str]:
    """Each value is JSON."""
    fields = asdict(spec)
    return {
        key: json.dumps(fields[key])
        for key in ("labels", "thresholds", "faint_dbfs", "front_end", "windowing", "credit", "licence")
    }
