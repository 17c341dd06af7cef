"""The negatives that `learn` and `search` use: python -m recipes.negatives DATA [MODEL...]

They come from a bundled model's own training clips alone, and are made again whenever its encoder changes.
"""

import sys
from pathlib import Path

import numpy as np

import earmark
from earmark.fitting.negatives import NegativeBank, most_distinct, negatives_path, write_negatives
from earmark.model.registry import bundled_names
from earmark.model.spec import OTHER
from recipes.corpus import Corpus

_COUNT = 9_000
_STEPS_PER_CANDIDATE = 8
_SINGLE_SOUND_SETS = ("esc50", "kitchen20")


def source_clips(corpus: Corpus) -> np.ndarray:
    """Slices of one recording are much alike, so UrbanSound8K gives one of each, and none that was rebuilt."""
    training = corpus.training(["10"], calibrated=True)
    is_urban = corpus.sets[training] == "urbansound"
    urban = training[is_urban & corpus.recorded[training]]
    return np.concatenate([urban[np.unique(corpus.groups[urban], return_index=True)[1]], training[~is_urban]])


def sounds_of(corpus: Corpus, index: int) -> set[str]:
    """Our classes where a clip has any, and else its publisher's label if that names one sound."""
    own = set(corpus.clips[index].labels) - {OTHER}
    return own or ({corpus.published_labels[index]} if corpus.sets[index] in _SINGLE_SOUND_SETS else set())


def choose(model: earmark.Model, corpus: Corpus) -> tuple[NegativeBank, np.ndarray, np.ndarray]:
    """Also returns the clip and the step of each negative."""
    sources, parts = source_clips(corpus), []
    for index in sources:
        steps = model.scorer.steps(corpus.features.of(index))
        for start in range(0, len(steps.vectors), 10 * _STEPS_PER_CANDIDATE):
            rows = np.hstack([part[start:][: 10 * _STEPS_PER_CANDIDATE] for part in (steps.vectors, steps.embeddings)])
            kept = most_distinct(rows, -(-len(rows) // _STEPS_PER_CANDIDATE))
            parts.append((rows[kept], np.full(len(kept), index), start + kept))
    rows, clips, steps = map(np.concatenate, zip(*parts, strict=True))
    kept = most_distinct(rows / (rows.std(axis=0) + 0.1 * rows.std()), _COUNT)
    vectors, embeddings = np.hsplit(rows[kept], [2 * model.file.head.embedding_size])
    hours = corpus.features.lengths[sources].sum() * model.spec.front_end.hop_s / 3600
    clips, steps = clips[kept], steps[kept]
    held = [sounds_of(corpus, index) for index in clips]
    sounds = sorted(set().union(*held))
    labelled = np.array([[sound in own for own in held] for sound in sounds])
    possible = labelled | [[sound in corpus.clips[index].possible_labels for index in clips] for sound in sounds]
    numbers = (np.unique_inverse(values)[1] for values in (clips, corpus.groups[clips]))
    return NegativeBank(vectors, embeddings, *numbers, sounds, labelled, possible, hours), clips, steps


def main(data: Path, names: list[str]) -> None:
    corpus = Corpus(data)
    for name in names or bundled_names():
        model, path = earmark.load(name), negatives_path(name)
        bank = choose(model, corpus)[0]
        write_negatives(bank, model.file, path)
        print(
            f"{path.name}: {len(bank.vectors):,} steps of {bank.clips.max() + 1:,} clips "
            f"and {bank.hours:.1f} hours, in {path.stat().st_size / 1e6:.2f} MB"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
