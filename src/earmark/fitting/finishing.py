"""From a freshly trained model to one that can be used: calibrated scores, clip thresholds and event rules."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from earmark.audio.blocks import from_array
from earmark.audio.frontend import log_mel, mean_square
from earmark.data.clips import Clip
from earmark.data.features import Features, Indices, load_features
from earmark.data.generated import RATE_HZ, noise_clips
from earmark.fitting.calibration import clip_thresholds, fit_scale_and_shift
from earmark.fitting.event_tuning import Negatives, Tuning, rule_for_rate, tune_rules
from earmark.fitting.soundscapes import Soundscape, make_soundscapes
from earmark.model.file import ModelFile
from earmark.model.rules import Rule
from earmark.model.scorer import Scorer
from earmark.model.spec import OTHER

_SILENT_DBFS = -90.0  # the rounding of 16 bits
_BRIEF_S, _SUSTAINED_S = 0.75, 0.9
_CLIPS_MEASURED = 50
_RECORDINGS_FOR_TUNING, _SOUNDSCAPES_PER_CLASS, _MOST_SOUNDSCAPES = 8, 8, 160
_PROBE_CLIPS, _PROBE_SEED = 200, 2**20  # a seed that the training noise does not use
_SCORE_MARGIN, _HIGHEST_THRESHOLD = 0.1, 0.85
_ENOUGH_OTHER_HOURS, _CAUTION_SHARE, _CAUTIOUS_THRESHOLD, _CLIPS_FOR_CAUTION = 0.5, 0.32, 0.85, 200


@dataclass(frozen=True)
class Validation:
    """Clips that the network never trained on."""

    features: Features
    indices: Indices
    soundscapes: Sequence[Soundscape] | None = None
    """By default they are made from the classes that have enough recordings."""
    unmixed: Collection[int] = ()
    """Those of `indices` that are in no soundscape, though their class may be."""

    @property
    def clips(self) -> list[Clip]:
        return [self.features.clips[index] for index in self.indices]


@dataclass(frozen=True)
class Finishing:
    """What validation adds to a model. It also fits a second model that the same recipe made from more data."""

    scale: float
    shift: float
    rules: tuple[Rule, ...]

    def apply(self, raw: ModelFile) -> ModelFile:
        return replace(raw, head=raw.head.calibrated(self.scale, self.shift), rules=self.rules)


def with_starting_rules(file: ModelFile, features: Features, training: Indices) -> ModelFile:
    """One step confirms a class whose clips are loud only briefly. The others need about a second."""
    loud_s: dict[str, list[float]] = {label: [] for label in file.spec.labels}
    for index in np.random.default_rng(0).permutation(training):
        for label in features.clips[index].labels:
            if label in loud_s and len(loud_s[label]) < _CLIPS_MEASURED:
                power = mean_square(features.front_end, features.of(index))
                loud_s[label].append((power > power.max() / 10).sum() * features.front_end.hop_s)
    lengths_s = [0.0 if np.percentile(found, 25) < _BRIEF_S else _SUSTAINED_S for found in loud_s.values()]
    return replace(file, rules=tuple(Rule(min_length_s=length_s, faint_dbfs=_SILENT_DBFS) for length_s in lengths_s))


def choose_finishing(raw: ModelFile, validation: Validation, tuning: Tuning) -> Finishing:
    if not raw.head.finds_events:
        return Finishing(1, 0, raw.rules)
    calibration = _calibration(raw, validation)
    tuned = _above_hum_and_hiss(tune_events(calibration.apply(raw), validation, tuning))
    return replace(calibration, rules=tuned.rules)


def with_caution(finishing: Finishing, raw: ModelFile, validation: Validation, training: Indices) -> Finishing:
    """Real sounds come far closer to a class than generated ones do. Without enough of them to set the thresholds, a
    sound must reach about a third of the logit that the training clips get."""
    features, labels, clips = validation.features, raw.spec.labels, validation.clips
    others = validation.indices[np.array([clip.label == OTHER and not clip.generate for clip in clips], bool)]
    other_hours = features.lengths[others].sum() * features.front_end.hop_s / 3600
    if not raw.head.finds_events or other_hours >= _ENOUGH_OTHER_HOURS:
        return finishing
    own = [index for index in np.random.default_rng(0).permutation(training) if features.clips[index].label in labels]
    scorer = Scorer(finishing.apply(raw))
    usual = np.median([scorer.clip_logits(features.of(index)).max() for index in own[:_CLIPS_FOR_CAUTION]])
    rules = (replace(rule, event_threshold=max(rule.event_threshold, _CAUTIOUS_THRESHOLD)) for rule in finishing.rules)
    return Finishing(finishing.scale, finishing.shift - _CAUTION_SHARE * max(0.0, float(usual)), tuple(rules))


def _calibration(raw: ModelFile, validation: Validation) -> Finishing:
    scorer, clips, labels = Scorer(raw), validation.clips, raw.spec.labels
    if not any(set(clip.labels) & set(labels) for clip in clips):
        return Finishing(1, 0, raw.rules)
    logits = np.array([scorer.clip_logits(validation.features.of(index)) for index in validation.indices])
    scale, shift = fit_scale_and_shift(logits, clips, labels)
    scores = raw.head.scores((logits * scale + shift).astype(np.float32))
    thresholds = clip_thresholds(scores, clips, labels, Rule().clip_threshold)
    rules = (replace(rule, clip_threshold=threshold) for rule, threshold in zip(raw.rules, thresholds, strict=True))
    return Finishing(scale, shift, tuple(rules))


def tune_events(file: ModelFile, validation: Validation, tuning: Tuning) -> ModelFile:
    scorer, spec, features = Scorer(file), file.spec, validation.features
    soundscapes = _soundscapes(validation.clips) if validation.soundscapes is None else validation.soundscapes
    labelled = [
        (scorer.step_scores(log_mel(spec.front_end, from_array(soundscape.samples, RATE_HZ))), soundscape.events)
        for soundscape in soundscapes
    ]
    # Where there are soundscapes, they count the confusions between their own classes.
    mixed = {event.label for soundscape in soundscapes for event in soundscape.events}
    clips = [
        (scorer.step_scores(features.of(index)), clip)
        for index, clip in zip(validation.indices, validation.clips, strict=True)
        if clip.label not in mixed or index in validation.unmixed
    ]
    rules = dict(zip(spec.labels, file.rules, strict=True))
    return replace(file, rules=tuple(tune_rules(rules, labelled, clips, spec.step_s, tuning)))


def _soundscapes(clips: Sequence[Clip]) -> list[Soundscape]:
    recordings = Counter(label for label, _ in {(clip.label, clip.group) for clip in clips})
    sounds = [clip for clip in clips if clip.label != OTHER and recordings[clip.label] >= _RECORDINGS_FOR_TUNING]
    ambiences = [clip for clip in clips if clip.label == OTHER and not clip.generate] + noise_clips(8, _PROBE_SEED)
    count = min(_MOST_SOUNDSCAPES, _SOUNDSCAPES_PER_CLASS * len({clip.label for clip in sounds}))
    return make_soundscapes(sounds, ambiences, count)


def _above_hum_and_hiss(file: ModelFile) -> ModelFile:
    scorer, probes = Scorer(file), load_features(noise_clips(_PROBE_CLIPS, _PROBE_SEED), file.spec.front_end)
    frames = [probes.of(index) for index in range(_PROBE_CLIPS)]
    highest = file.head.scores(np.array([scorer.clip_logits(probe) for probe in frames])).max(axis=0)
    steps, rules = [scorer.step_scores(probe) for probe in frames], []
    for column, rule in enumerate(file.rules):
        floor = min(_HIGHEST_THRESHOLD, round(float(highest[column]) + _SCORE_MARGIN, 2))
        raised = rule_for_rate(rule, Negatives([scores[:, column] for scores in steps], file.spec.step_s), 0)
        rules.append(replace(raised, clip_threshold=max(rule.clip_threshold, floor)))
    return replace(file, rules=tuple(rules))
