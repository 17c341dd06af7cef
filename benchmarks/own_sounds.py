"""`learn` and `search` on classes that no bundled model heard: python -m benchmarks.own_sounds DATA ROLE [MODEL...]

ROLE `test` takes examples from ESC-50's folds 1 to 3, and scores on folds 4 and 5 and the test places. ROLE
`validation` takes them from folds 1 and 2, scores on fold 3 and the validation clips, and saves nothing. MODEL is a
bundled model, `yamnet` or `efficientat`. The peers get the same head on the same negatives.
"""

import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, reduce
from pathlib import Path

import numpy as np
import soundfile

import earmark
from benchmarks.inputs import EARMARK
from benchmarks.timing import median_s, run, save
from earmark.data.generated import RATE_HZ
from earmark.fitting.examples import ExampleSteps, sound_power, truths
from earmark.fitting.head_fitting import FittedClass, HeadFitter
from earmark.fitting.learning import example_steps
from earmark.fitting.negatives import negatives_for
from earmark.fitting.soundscapes import Soundscape, make_soundscapes, samples_of
from earmark.model.events import event_steps
from earmark.model.head import Head
from earmark.model.registry import bundled_names
from earmark.model.rules import FAINT_PENALTY, SILENCE_DBFS
from earmark.model.steps import step_scores
from earmark.model.windows import Windows
from recipes.corpus import SPLITS, Corpus
from recipes.negatives import choose

CLASSES = SPLITS["esc50_reserved_classes"]
_DRAWS, _CLASSES_PER_DRAW, _CLIP_COUNTS = 30, 3, (10, 5, 1)
_SOUNDSCAPES, _SEARCH_DRAWS, _SEARCH_EXAMPLES, _HITS = 30, 3, 3, 10
_PAUSE_STEPS = 8


class Bundled:
    def __init__(self, model: earmark.Model, corpus: Corpus) -> None:
        self._scorer, self._corpus, self.step_s = model.scorer, corpus, model.spec.step_s
        self.bank = negatives_for(model.file)

    def steps(self, index: int) -> Windows:
        return self._scorer.steps(self._corpus.features.of(index))

    @cache  # noqa: B019
    def example(self, index: int, class_size: int) -> ExampleSteps:
        features = self._corpus.features
        return example_steps(self._scorer, features.clips[index], features.of(index), class_size)


class Other:
    """A peer has one vector for each window, which serves as the step's embedding too."""

    def __init__(self, name: str, corpus: Corpus) -> None:
        from benchmarks.peer_models import Peer

        self._peer, self._corpus, self.step_s = Peer(name, corpus), corpus, Peer.step_s
        model = earmark.load("everyday")
        bank, clips, steps = choose(model, corpus)
        vectors = {}
        for index in np.unique(clips):
            rows, samples = np.flatnonzero(clips == index), samples_of(corpus.clips[index])
            vectors.update(zip(rows, self._peer.vectors_at(samples, steps[rows] * model.spec.step_s), strict=True))
        rows = np.array([vectors[row] for row in range(len(clips))])
        self.bank = replace(bank, vectors=rows, embeddings=rows)

    def steps(self, index: int) -> Windows:
        vectors = self._peer.step_vectors(samples_of(self._corpus.clips[index]))
        return Windows(vectors, vectors[:, :0], vectors, np.ones(len(vectors), np.float32))

    @cache  # noqa: B019
    def example(self, index: int, _class_size: int) -> ExampleSteps:
        frames, front_end, vectors = self._corpus.features.of(index), self._corpus.features.front_end, self.steps(index)
        centres = (np.arange(len(vectors.vectors)) * self.step_s / front_end.hop_s).astype(int)
        power, reach = sound_power(front_end, frames, slice(None)), round(self.step_s / front_end.hop_s)
        present = truths(power, centres, reach, reach)
        loud = np.flatnonzero(present == 1)
        return ExampleSteps(vectors.vectors, vectors.vectors, present, present).at(loud)


class Trial:
    """Some clips' steps end to end, so that each draw scores them in one product."""

    def __init__(self, parts: Sequence[Windows], step_s: float) -> None:
        self._steps = Windows(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))
        self._step_s, lengths = step_s, [len(part.vectors) for part in parts]
        self._owners, self.count = np.repeat(np.arange(len(parts)), lengths), len(parts)
        self._places = np.arange(sum(lengths)) + _PAUSE_STEPS * self._owners
        self.hours = sum(lengths) * step_s / 3600

    def events(self, fitted: Sequence[FittedClass]) -> np.ndarray:
        """How many, as (classes, clips)."""
        steps, head = self._steps, reduce(Head.joined, (item.head for item in fitted))
        logits = head.window_logits(steps.vectors)
        logits[steps.mean_square < 10 ** (SILENCE_DBFS / 10)] -= FAINT_PENALTY
        scores = np.zeros((len(fitted), self._places[-1] + 1), np.float32)
        scores[:, self._places] = step_scores(head, [Windows(steps.vectors, logits, steps.embeddings, logits)]).T
        firsts = [event_steps(own, item.rule, self._step_s)[0] for own, item in zip(scores, fitted, strict=True)]
        return np.array([np.bincount(self._owners[self._places.searchsorted(at)], None, self.count) for at in firsts])


class Split:
    """Indices of the corpus. No recording gives both an example and a scored clip."""

    def __init__(self, corpus: Corpus, role: str) -> None:
        is_esc50, self.labels = corpus.sets == "esc50", corpus.published_labels
        beside, folds = corpus.beside_urbansound(role), SPLITS["esc50_held_out_folds"] if role == "test" else ["3"]
        reserved = is_esc50 & np.isin(self.labels, CLASSES)
        self.clips = np.union1d(beside[is_esc50[beside]], np.flatnonzero(reserved & np.isin(corpus.folds, folds)))
        self.examples = np.flatnonzero(
            reserved & (corpus.folds < folds[0]) & ~np.isin(corpus.groups, corpus.groups[self.clips])
        )
        self.places = beside[corpus.place_roles[beside] != ""]
        self.ambiences = beside[corpus.sets[beside] == "ambience"]

    def draw(self, label: str, count: int, rng: np.random.Generator) -> np.ndarray:
        return rng.permutation(self.examples[self.labels[self.examples] == label])[:count]


def measure_learning(encoder: Bundled | Other, corpus: Corpus, split: Split, draws: int = _DRAWS) -> dict:
    clips, places = (Trial(list(map(encoder.steps, part)), encoder.step_s) for part in (split.clips, split.places))
    truth, figures = split.labels[split.clips], {}
    for count in _CLIP_COUNTS:
        rng, rows = np.random.default_rng(0), []
        for _ in range(draws):
            labels = rng.choice(CLASSES, _CLASSES_PER_DRAW, replace=False).tolist()
            chosen = np.concatenate([split.draw(label, count, rng) for label in labels])
            examples = [corpus.clips[index].with_labels([split.labels[index]]) for index in chosen]
            families = np.unique_inverse(corpus.groups[chosen])[1].tolist()
            fitter = HeadFitter(encoder.bank, examples, [encoder.example(index, count) for index in chosen], families)
            fitted = [fitter.fit(label) for label in labels]
            fired, own = clips.events(fitted) > 0, np.array(labels)[:, None] == truth
            rows.append(
                {
                    "found": fired[own].mean(),
                    "unrelated_that_fire": fired[:, ~own.any(axis=0)].any(axis=0).mean(),
                    "false_events_per_hour": places.events(fitted).sum() / places.hours,
                    "said_found": sum(item.found_when_left_out or 0 for item in fitted) / len(chosen),
                    "said_false_events_per_hour": sum(item.false_events_per_hour for item in fitted),
                }
            )
        means = {name: round(float(np.mean([row[name] for row in rows])), 3) for name in rows[0]}
        spread = np.percentile([row["false_events_per_hour"] for row in rows], [10, 50, 90]).round(1).tolist()
        figures[f"{count} a class"] = means | {"false_events_per_hour_10_50_90": spread}
    return {"draws": draws, "clips": clips.count, "hours_of_places": round(places.hours, 2), **figures}


def mixed_recordings(corpus: Corpus, split: Split) -> list[Soundscape]:
    sounds = [corpus.clips[at].with_labels([split.labels[at]]) for at in split.clips if split.labels[at] in CLASSES]
    return make_soundscapes(sounds, [corpus.clips[index] for index in split.ambiences], _SOUNDSCAPES)


def measure_search(name: str, corpus: Corpus, split: Split) -> dict:
    """A hit is right if its middle lies in an event of the examples' class, or the event's middle in it."""
    rng, shares = np.random.default_rng(0), {}
    with tempfile.TemporaryDirectory() as folder:
        scenes = {Path(folder, f"{at}.wav"): scene for at, scene in enumerate(mixed_recordings(corpus, split))}
        for path, scene in scenes.items():
            soundfile.write(path, scene.samples, RATE_HZ, "FLOAT")
        for label in CLASSES:
            right = []
            for _ in range(_SEARCH_DRAWS):
                examples = [corpus.clips[index].path for index in split.draw(label, _SEARCH_EXAMPLES, rng)]
                for hit in earmark.search(examples, folder, model=name, top=_HITS):
                    right.append(any(event.label == label and _meet(hit, event) for event in scenes[hit.file].events))
            shares[label] = round(sum(right) / _SEARCH_DRAWS / _HITS, 2)
    return {"right_of_first_ten": round(float(np.mean(list(shares.values()))), 3), "by_class": shares}


def _meet(first, second) -> bool:
    return any(
        one.onset <= (two.onset + two.offset) / 2 <= one.offset for one, two in ((first, second), (second, first))
    )


def measure_speed(name: str, corpus: Corpus, split: Split) -> dict:
    """Each command from a cold start: 100 clips of 5 s in ten classes, and an hour of 44.1 kHz WAV."""
    with tempfile.TemporaryDirectory() as folder:
        rng, hour, model = np.random.default_rng(0), Path(folder, "hour.wav"), Path(folder, "model.earmark")
        for label in CLASSES:
            Path(folder, "clips", label).mkdir(parents=True)
            for index in split.draw(label, 10, rng):
                corpus.clips[index].path.copy_into(Path(folder, "clips", label))
        sound = np.concatenate([scene.samples for scene in mixed_recordings(corpus, split)])
        soundfile.write(hour, np.resize(np.repeat(sound, 3), 3600 * 44_100), 44_100)
        commands = {
            "learn_100_clips_s": ("learn", Path(folder, "clips"), "-o", model, "--from", name),
            "search_an_hour_s": ("search", f"{hour}@10-12", "--in", hour, "--model", name),
            "detect_an_hour_s": ("detect", hour, "--model", name),
        }
        return {key: round(median_s(lambda words=words: run(EARMARK, *words)), 2) for key, words in commands.items()}


def main(data: Path, role: str, names: list[str]) -> None:
    corpus = Corpus(data)
    split = Split(corpus, role)
    for name in names or [*bundled_names(), "yamnet", "efficientat"]:
        start_s = time.process_time()
        if name == "speed":
            save("own_sounds-speed", {model: measure_speed(model, corpus, split) for model in bundled_names()})
            continue
        is_bundled = name in bundled_names()
        encoder = Bundled(earmark.load(name), corpus) if is_bundled else Other(name, corpus)
        figures = {"learn": measure_learning(encoder, corpus, split)}
        figures |= {"search": measure_search(name, corpus, split)} if is_bundled else {}
        save(f"own_sounds-{name}", figures) if role == "test" else print(name, figures)
        print(f"{name}: {time.process_time() - start_s:.0f} s of processor time", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
