"""AdamW, with Muon for the matrices that are given to it."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from earmark.training.muon import Muon

State = dict[str, dict[str, Tensor]]


class Optimiser:
    def __init__(self, model: nn.Module, muon_weights: Sequence[Tensor], weight_decay: float) -> None:
        """The model must already be on its device, and in the channels-last layout."""
        self._model = model
        rest = [weight for weight in model.parameters() if all(weight is not other for other in muon_weights)]
        matrices, vectors = ([weight for weight in rest if (weight.ndim > 1) == wanted] for wanted in (True, False))
        self._parts: dict[str, torch.optim.Optimizer] = {
            "": torch.optim.AdamW(
                [{"params": matrices, "weight_decay": weight_decay}, {"params": vectors, "weight_decay": 0.0}],
                eps=1e-7,  # Keras's value, which the paper used
                fused=True,
            )
        }
        if muon_weights:
            self._parts["muon"] = Muon(muon_weights, weight_decay)

    def step(self, learning_rate: float) -> None:
        for part in self._parts.values():
            for group in part.param_groups:
                group["lr"] = learning_rate
            part.step()
        self._model.zero_grad()

    def state(self) -> State:
        return {
            f"{prefix}{index}": values
            for prefix, part in self._parts.items()
            for index, values in part.state_dict()["state"].items()
        }

    def load_state(self, state: State) -> None:
        for prefix, part in self._parts.items():
            own = {}
            for index, weight in enumerate(weight for group in part.param_groups for weight in group["params"]):
                # The fused optimiser walks a weight and its averages in memory order, so their layouts must match.
                if stored := state.get(f"{prefix}{index}"):
                    own[index] = {
                        name: value if name == "step" else torch.empty_like(weight).copy_(value)
                        for name, value in stored.items()
                    }
            part.load_state_dict({**part.state_dict(), "state": own})
