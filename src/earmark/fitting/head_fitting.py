"""Fitting a class's head to a few examples, and setting its threshold on negatives that the fit did not see."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from earmark.audio.blocks import Floats
from earmark.data.clips import Clip
from earmark.fitting.examples import ABSENT, PRESENT, ExampleSteps
from earmark.fitting.logistic import fit_logistic
from earmark.fitting.negatives import NegativeBank
from earmark.model.head import Head
from earmark.model.rules import Rule
from earmark.model.spec import OTHER
from earmark.model.steps import step_margins

Mask = NDArray[np.bool_]
Numbers = NDArray[np.intp]

_BIAS_INPUT = 10.0  # a large constant input leaves the bias all but unpenalised
_SHRINKAGE = 8.0  # times the mean variance, added to each axis's before it is divided out
_PENALTY = 0.05
_BANK_WEIGHT, _OWN_WEIGHT = 4.0, 0.5
_HARD_NEGATIVES, _EASY_STRIDE = 1200, 12
_NEGATIVE_FOLDS, _EXAMPLE_FOLDS = 4, 5
_TAIL_CLIPS = 24
_TAIL_LOGITS = 0.8  # a threshold this much higher lets e times fewer negatives pass
_CAUGHT_SHARE = 0.2
"""The bank keeps one step in twenty, so it shows only some of its audio's false events. Set on validation places."""
_ALIKE_SHARE = 0.8  # of the likeness that the examples have to each other
_LONE_LIKENESS = 0.6  # stands for that likeness where there is only one example
_SAME_LIKENESS = 0.75  # a single clip of the bank must reach this too
_STANDING_OUT = 1.3  # against the third most alike of the bank's sounds
_HOLD_RATIO = 0.6
_CLIP_THRESHOLD = 0.15  # a clip's score is a mean over its windows, and an event's a peak
_TOLERATED_SHARE, _CLEARANCE = 0.05, 0.2  # of the user's clips of `other`, and in logits above the rest


@dataclass(frozen=True)
class FittedClass:
    head: Head
    """Of this class alone. A score of 0.5 is its threshold."""
    rule: Rule
    examples: int
    found_when_left_out: int | None
    """None where all the examples are one sound, so that none can be left out."""
    false_events_per_hour: float
    alike_sounds: list[str]
    """The bank's sounds that were so like the class that they were not used against it."""


class _Space:
    """Vectors with their commonest variation scaled down, so that what is rare in everyday sound counts for more."""

    def __init__(self, negatives: Floats, own: Floats) -> None:
        self._mean = negatives.mean(axis=0)
        self._scale = 1 / (negatives.std(axis=0) + 0.3 * negatives.std())
        standard = (np.concatenate([negatives, own]) - self._mean) * self._scale
        variances, axes = np.linalg.eigh(standard[: len(negatives)].T @ standard[: len(negatives)] / len(negatives))
        self._axes = axes / np.sqrt(variances + _SHRINKAGE * variances.mean())
        self._axes /= np.sqrt((variances / (variances + _SHRINKAGE * variances.mean())).mean())
        self.rows = np.full((len(standard), len(axes) + 1), _BIAS_INPUT, np.float32)
        self.rows[:, :-1] = standard @ self._axes
        self.norms = np.linalg.norm(self.rows[:, :-1], axis=1)

    def weights_and_bias(self, coefficients: Floats) -> tuple[Floats, Floats]:
        weights = self._axes @ coefficients[:-1] * self._scale
        return weights[None], np.array([_BIAS_INPUT * coefficients[-1] - weights @ self._mean])


class HeadFitter:
    """Each array has a row for each of the bank's steps, and then for each of the clips' steps."""

    def __init__(
        self,
        bank: NegativeBank,
        clips: Sequence[Clip],
        steps: Sequence[ExampleSteps],
        families: Sequence[int] = (),
        unlabelled: Collection[int] = (),
    ) -> None:
        """Clips of one of `families` are left out together. Those at `unlabelled` are only presumed `other`."""
        own, count = ExampleSteps.joined(steps), len(bank.vectors)
        self._bank, self._clips, self._families = bank, clips, np.asarray(families or range(len(clips)))
        self._unlabelled = np.isin(np.arange(len(clips)), list(unlabelled))
        self._spaces = _Space(bank.vectors, own.vectors), _Space(bank.embeddings, own.embeddings)
        self._truths = [np.pad(part, (count, 0), constant_values=ABSENT) for part in (own.in_window, own.in_frame)]
        owners = np.repeat(np.arange(len(clips)), [len(part.vectors) for part in steps])
        self._owners = np.pad(owners, (count, 0), constant_values=-1)
        self._pieces = np.concatenate([bank.clips, bank.clips.max() + 1 + owners])
        self._negative_folds = np.concatenate([bank.groups, owners]) % _NEGATIVE_FOLDS
        self._in_bank, self._is_other = self._owners < 0, np.array([clip.label == OTHER for clip in clips])

    def fit(self, label: str, false_events_per_hour: float = 1.0) -> FittedClass:
        is_example = np.array([label in clip.labels for clip in self._clips])
        rules_out = np.array([clip.rules_out(label) for clip in self._clips])
        of_example, example_folds = self._rows_of(is_example), self._example_folds(is_example)
        fold_count = example_folds.max() + 1 if example_folds.max() else 0
        likeness, usual = self._likeness(of_example, example_folds)
        alike, alike_sounds = self._alike(likeness, usual)
        against = (self._rows_of(rules_out) | self._in_bank) & ~alike

        # The first fit has everything. The next ones each lack some negatives, and the rest some examples.
        kept = [
            against | of_example,
            *(of_example | (against & (self._negative_folds != fold)) for fold in range(_NEGATIVE_FOLDS)),
            *(against | self._rows_of(is_example & (example_folds != fold)) for fold in range(fold_count)),
        ]
        fits = [self._fit(part, of_example, against, likeness, np.array(kept)) for part in range(2)]
        margins = step_margins(*(fit @ space.rows.T for fit, space in zip(fits, self._spaces, strict=True)))
        unseen = margins[1 + self._negative_folds, np.arange(margins.shape[1])]

        shift, expected_per_hour = self._threshold(unseen, against, false_events_per_hour)
        # A fit is kinder to its own negatives, by about as much for each fit.
        kindness, found = shift - self._threshold(margins[0], against, false_events_per_hour)[0], 0
        for fold, scores in enumerate(margins[1 + _NEGATIVE_FOLDS :]):
            passed = scores >= self._threshold(scores, against, false_events_per_hour)[0] + kindness
            left_out = self._rows_of(is_example & (example_folds == fold))
            found += len(np.unique(self._owners[left_out & passed]))
        window, frame = (space.weights_and_bias(fit[0]) for fit, space in zip(fits, self._spaces, strict=True))
        return FittedClass(
            Head(window[0], window[1] - shift, frame[0], frame[1] - shift),
            Rule(clip_threshold=_CLIP_THRESHOLD, hold_ratio=_HOLD_RATIO),
            int(is_example.sum()),
            found if fold_count else None,
            round(expected_per_hour, 1),
            alike_sounds,
        )

    def _rows_of(self, clips: Mask) -> Mask:
        return np.asarray(clips[self._owners] & ~self._in_bank)

    def _positives(self, of_example: Mask, part: int) -> tuple[Numbers, Floats]:
        """Their rows, and weights by which every example counts the same."""
        rows = np.flatnonzero(of_example & (self._truths[part] == PRESENT))
        weights = 1 / np.bincount(self._owners[rows])[self._owners[rows]]
        return rows, np.asarray(weights / weights.sum(), np.float32)

    def _example_folds(self, is_example: Mask) -> Numbers:
        folds = np.full(len(is_example), -1)
        folds[is_example] = np.unique_inverse(self._families[is_example])[1] % _EXAMPLE_FOLDS
        return folds

    def _likeness(self, of_example: Mask, example_folds: Numbers) -> tuple[Floats, float]:
        """Each row's cosine with the examples' mean, and what an example that is left out of that mean usually gets."""
        space, (rows, weights) = self._spaces[0], self._positives(of_example, 0)
        units, folds = space.rows[rows, :-1] / space.norms[rows, None], example_folds[self._owners[rows]]

        def centre(kept: Mask) -> Floats:
            total = (weights * kept) @ units
            return np.asarray(total / np.linalg.norm(total))

        likeness = space.rows[:, :-1] @ centre(folds >= 0) / space.norms
        if not folds.max():
            return likeness, _LONE_LIKENESS
        left_out = likeness.copy()
        for fold in range(folds.max() + 1):
            left_out[rows[folds == fold]] = units[folds == fold] @ centre(folds != fold)
        return likeness, float(np.median(self._peaks(left_out, rows)))

    def _alike(self, likeness: Floats, usual: float) -> tuple[Mask, list[str]]:
        """The rows that may be the class's own sound, though nobody labelled them so, and the bank's names for them."""
        peaks = [self._peaks(likeness, np.flatnonzero(rows)) for rows in self._bank.labelled]
        by_sound = np.array([own[len(own) // 4] if len(own) > 3 else 0 for own in peaks])
        # Examples that are about as like many sounds are none of them.
        bar = max(_ALIKE_SHARE * usual, _STANDING_OUT * np.sort(by_sound)[-3])
        sounds = np.flatnonzero(by_sound >= bar)
        in_bank = self._in_bank & (likeness >= max(usual, _SAME_LIKENESS))
        between_labels = self._rows_of(self._unlabelled) & (likeness >= _ALIKE_SHARE * min(usual, _SAME_LIKENESS))
        alike = np.isin(self._pieces, self._pieces[in_bank | between_labels])
        alike[self._in_bank] |= self._bank.possible[sounds].any(axis=0)
        return alike, [self._bank.sounds[at] for at in sounds]

    def _fit(self, part: int, of_example: Mask, against: Mask, likeness: Floats, kept: Mask) -> Floats:
        positives, positive_weights = self._positives(of_example, part)
        # Negatives that are nothing like the class barely move a fit, so a few stand for them all.
        ranked = np.flatnonzero(against & self._in_bank)
        ranked = ranked[np.argsort(-(likeness * self._spaces[0].norms)[ranked])]
        places = np.r_[: min(_HARD_NEGATIVES, len(ranked)), _HARD_NEGATIVES : len(ranked) : _EASY_STRIDE]
        groups: list[tuple[Numbers, NDArray[np.floating]]] = [(positives, positive_weights)]
        groups.append(
            (ranked[places], np.where(places < _HARD_NEGATIVES, 1, _EASY_STRIDE) * _BANK_WEIGHT / len(ranked))
        )
        # The user's own negatives tell the sound from its place and its microphone, so each counts for much more.
        for chosen in (against & ~self._in_bank, of_example & (self._truths[part] == ABSENT)):
            own = np.flatnonzero(chosen)
            own = own[np.argsort(-likeness[own])[:_HARD_NEGATIVES]]
            groups.append((own, np.full(len(own), _OWN_WEIGHT / max(20, len(own)))))
        rows, weights = map(np.concatenate, zip(*groups, strict=True))
        weights = weights.astype(np.float32) * kept[:, rows]
        weights[:, : len(positives)] /= weights[:, : len(positives)].sum(axis=1, keepdims=True)
        truths = (np.arange(len(rows)) < len(positives)).astype(np.float32)
        return fit_logistic(self._spaces[part].rows[rows], truths, weights, _PENALTY)

    def _peaks(self, values: Floats, rows: Numbers) -> Floats:
        """The highest value that each clip has in these rows, from the highest down."""
        starts = np.flatnonzero(np.diff(self._pieces[rows], prepend=-1))
        return np.sort(np.maximum.reduceat(values[rows], starts))[::-1]

    def _threshold(self, margins: Floats, against: Mask, events_per_hour: float) -> tuple[float, float]:
        """The least margin that keeps to that rate and silences the user's `other`, and the rate that it gives."""
        rows = np.flatnonzero(against & self._in_bank)
        hours = _CAUGHT_SHARE * self._bank.hours * len(rows) / self._in_bank.sum()
        peaks = self._peaks(margins, rows)[: max(_TAIL_CLIPS, round(2 * events_per_hour * hours))]
        # The few highest are a matter of luck, so each clip of the tail has a say in where one would pass.
        one_passes = np.mean(peaks + _TAIL_LOGITS * np.log(np.arange(len(peaks)) + 0.5))
        threshold = one_passes - _TAIL_LOGITS * np.log(events_per_hour * hours)
        own = self._peaks(margins, np.flatnonzero(against & self._rows_of(self._is_other)))
        if len(own):
            threshold = max(threshold, own[int(_TOLERATED_SHARE * len(own))] + _CLEARANCE)
        return float(threshold), float(np.exp((one_passes - threshold) / _TAIL_LOGITS) / hours)
