"""The cost of an architecture or of a model file's network."""

import os
from dataclasses import replace

from earmark.errors import ModelError
from earmark.model.file import read_model_file
from earmark.model.model import Model
from earmark.model.registry import model_path
from earmark.training.architectures import ARCHITECTURES
from earmark.training.compact import load_compact
from earmark.training.cost import Cost, measure_cost

_URBANSOUND_CLASSES = 10


def inspect(network: str | os.PathLike[str] | Model) -> Cost:
    """Count a network's parameters and multiplications, layer by layer. It needs the `train` extra.

    Args:
        network: An architecture's name, which is counted with ten classes; a bundled model's name; a model file; or a
            loaded model.

    Example:
        cost = earmark.inspect("paper")
        print(cost.parameters, cost.macs, [layer.output for layer in cost.layers])
    """
    if isinstance(network, str) and network.lower() in ARCHITECTURES:
        return measure_cost(ARCHITECTURES[network.lower()], _URBANSOUND_CLASSES)
    if not isinstance(network, Model) and not os.path.exists(model_path(network)):
        raise ModelError(f"{network}: neither a model file nor one of {', '.join(ARCHITECTURES)}")
    file = network.file if isinstance(network, Model) else read_model_file(network)
    spec = file.spec
    if file.weights:  # they say how wide the network is
        architecture = replace(
            ARCHITECTURES["compact"], name=spec.architecture, build=lambda _: load_compact(file, spec.labels)
        )
    elif spec.architecture in ARCHITECTURES:
        architecture = ARCHITECTURES[spec.architecture]
    else:
        raise ModelError(f"{network}: this earmark has no architecture '{spec.architecture}'")
    return measure_cost(architecture, len(spec.labels))
