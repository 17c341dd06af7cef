"""What a linear head gets from each embedding: python -m benchmarks.embeddings DATA [MODEL...]

On ESC-50 it is fitted to folds 1 to 3 and tested on 4 and 5. The peers also get one on UrbanSound8K for each test fold.
"""

import sys
from pathlib import Path

import numpy as np

import earmark
from benchmarks.peer_models import PEERS, Peer, linear_head
from benchmarks.timing import save
from earmark.audio.frontend import mean_square
from recipes.corpus import SPLITS, Corpus
from recipes.record import RECIPES

_PENALTIES = (1000, 100, 10, 1)


def accuracies(vectors: np.ndarray, truths: np.ndarray, folds: np.ndarray, tuning: list, tests: list) -> list[float]:
    """The head's penalty is chosen on the folds `tuning`, with no test fold among its training clips."""

    def accuracy(tested: list[str], unused: list[str], penalty: float) -> float:
        training, test = ~np.isin(folds, [*tested, *unused]), np.isin(folds, tested)
        return linear_head(vectors[training], truths[training], penalty).score(vectors[test], truths[test])

    best = max(_PENALTIES, key=lambda penalty: accuracy(tuning, np.ravel(tests).tolist(), penalty))
    return [round(accuracy(tested, [], best), 4) for tested in tests]


def clip_vector(model: earmark.Model, corpus: Corpus, index: int) -> np.ndarray:
    """The mean and the maximum over the whole clip. Loud windows count for more, as many clips are mostly silence."""
    means, maxima = np.split(model.embed(corpus.clips[index].path).vectors, 2, axis=1)
    power, windowing = mean_square(model.spec.front_end, corpus.features.of(index)), model.spec.windowing
    loudness = [
        power[at * windowing.step_frames :][: windowing.window_frames].mean() ** 0.5 for at in range(len(means))
    ]
    return np.concatenate([np.average(means, axis=0, weights=loudness), maxima.max(axis=0)])


def measure(name: str, corpus: Corpus) -> dict:
    def probe(source: str, tuning: list[str], tests: list[list[str]]) -> list[float]:
        indices = np.flatnonzero(corpus.sets == source)
        if name in PEERS:
            vectors = Peer(name, corpus).vectors(indices)
        else:
            model = earmark.load(name)
            vectors = np.array([clip_vector(model, corpus, index) for index in indices])
        return accuracies(vectors, corpus.published_labels[indices], corpus.folds[indices], tuning, tests)

    figures = {"esc50": probe("esc50", ["3"], [SPLITS["esc50_held_out_folds"]])[0]}
    if name in PEERS:
        folds = probe("urbansound", SPLITS["tuning_folds"], [[fold] for fold in SPLITS["test_folds"]])
        figures |= {"urbansound": dict(zip(SPLITS["test_folds"], folds, strict=True)), "mean": round(np.mean(folds), 4)}
    return figures


if __name__ == "__main__":
    loaded = Corpus(Path(sys.argv[1]))
    for model_name in sys.argv[2:] or [*RECIPES, *PEERS]:
        save(f"embedding-{model_name}", measure(model_name, loaded))
