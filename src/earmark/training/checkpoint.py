"""The state of a training after an epoch, as plain arrays."""

import json
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from earmark.atomic import replacing
from earmark.errors import DataError
from earmark.fitting.run_scores import Curves
from earmark.training.optimiser import Optimiser, State


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    key: str
    """Stands for the data and the settings. A file that another key made is not resumed."""
    earlier: Checkpoint | None = None
    """Where to go on from until this one has been saved."""

    def save(self, model: nn.Module, optimiser: Optimiser, curves: Curves, best: dict[str, Tensor]) -> None:
        sections = {"model": model.state_dict(), "best": best, **optimiser.state()}
        arrays = {
            f"{section}/{name}": value.cpu().numpy()
            for section, part in sections.items()
            for name, value in part.items()
        }
        with replacing(self.path) as partial, partial.open("wb") as file:
            np.savez(file, allow_pickle=False, key=self.key, curves=json.dumps(curves), **arrays)

    def restore(self, model: nn.Module, optimiser: Optimiser) -> tuple[Curves, dict[str, Tensor]]:
        """Return the curves so far and the best epoch's weights."""
        return self._read(model, optimiser) or (self.earlier.restore(model, optimiser) if self.earlier else ([], {}))

    def _read(self, model: nn.Module, optimiser: Optimiser) -> tuple[Curves, dict[str, Tensor]] | None:
        if not self.path.exists():
            return None
        sections: State = {"best": {}}
        try:
            with self.path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                if str(arrays.get("key", self.key)) != self.key:  # in run format 1, only the run's settings guard it
                    return None
                curves = json.loads(str(arrays["curves"]))
                for entry in set(arrays) - {"curves", "key"}:
                    section, name = entry.split("/")
                    sections.setdefault(section, {})[name] = torch.from_numpy(arrays[entry])
            model.load_state_dict(sections["model"])
            optimiser.load_state(sections)
        except ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile:
            raise DataError(f"{self.path}: damaged; delete it to start this training again") from None
        return curves, sections["best"]
