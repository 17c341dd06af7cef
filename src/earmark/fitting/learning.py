"""A model from a bundled encoder and a user's examples."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from earmark.data.clips import Clip, DataSet
from earmark.data.features import Features, load_features
from earmark.data.recordings import clip_span
from earmark.data.splits import families
from earmark.errors import AudioError, DataError
from earmark.fitting.examples import CONTEXT_S, ExampleSteps, is_silent, other_steps, sound_steps
from earmark.fitting.head_fitting import FittedClass, HeadFitter
from earmark.fitting.negatives import NegativeBank
from earmark.model.file import ModelFile
from earmark.model.head import Head
from earmark.model.scorer import Scorer
from earmark.model.spec import OTHER, label_key
from earmark.parallel import ordered_map

_STEPS_PER_CLASS, _STEPS_PER_CLIP = 900, 9
_OTHER_STEPS = 8000


def with_context(clip: Clip) -> Clip:
    """A labelled stretch is heard among the sounds around it, as it will be when it is detected."""
    if not clip.span_s or clip.label == OTHER:
        return clip
    return replace(clip, span_s=(max(0, clip.span_s[0] - CONTEXT_S), clip.span_s[1] + CONTEXT_S))


def example_steps(scorer: Scorer, clip: Clip, frames: np.ndarray, class_size: int) -> ExampleSteps:
    """`frames` are those of the clip `with_context`. The more examples a class has, the less is taken of each."""
    front_end, labelled = scorer.file.spec.front_end, slice(0, len(frames))
    if clip.span_s:
        onset_s, offset_s = np.subtract(clip.span_s, max(0, clip.span_s[0] - CONTEXT_S))
        labelled = slice(int(onset_s / front_end.hop_s), int(min(len(frames), offset_s / front_end.hop_s + 1)))
    where = f"{clip.path}: the stretch at {clip.span_s[0]:g} s" if clip.span_s else f"{clip.path}: it"
    if labelled.start >= labelled.stop:
        raise AudioError(f"{where} is past the end of the audio")
    if is_silent(front_end, frames[labelled]):
        raise AudioError(f"{where} is silent, so it cannot be an example")
    count = int(np.clip(_STEPS_PER_CLASS // class_size, 3, _STEPS_PER_CLIP))
    return sound_steps(scorer, frames, labelled, count)


def read_examples(scorer: Scorer, clips: Sequence[Clip]) -> tuple[Features, list[ExampleSteps]]:
    """The features hold `clips` first. Names every clip that cannot be used."""
    widened = {at: wide for at, clip in enumerate(clips) if (wide := with_context(clip)) is not clip}
    features = load_features([*clips, *widened.values()], scorer.file.spec.front_end)
    places, sizes = dict(zip(widened, range(len(clips), len(features.clips)), strict=True)), Counter[str]()
    sizes.update(clip.label for clip in clips)
    other_frames = sum(features.lengths[at] for at, clip in enumerate(clips) if clip.label == OTHER)

    def steps(at: int) -> ExampleSteps | AudioError:
        place, clip = places.get(at, at), clips[at]
        frames = features.rows()[features.offsets[place] :][: features.lengths[place]]
        if clip.label == OTHER:
            return other_steps(scorer, frames, int(max(3, _OTHER_STEPS * len(frames) // other_frames)))
        try:
            return example_steps(scorer, clip, frames, sizes[clip.label])
        except AudioError as error:
            return error

    results = list(ordered_map(steps, range(len(clips))))
    if faults := [str(result) for result in results if isinstance(result, AudioError)]:
        raise DataError("\n".join(faults))
    return features, [result for result in results if isinstance(result, ExampleSteps)]


def head_fitter(bank: NegativeBank, data: DataSet, features: Features, steps: Sequence[ExampleSteps]) -> HeadFitter:

    numbers = np.zeros(len(data.clips), int)
    for number, family in enumerate(families(features, np.arange(len(data.clips)))):
        numbers[family] = number
    for label in {clip.label for clip in data.clips}:
        own = [at for at, clip in enumerate(data.clips) if clip.label == label]
        if len(set(numbers[own])) == 1:  # all from one recording, so they are left out one by one
            numbers[own] = np.unique_inverse(features.digests[own])[1]
    marked = {
        (path, clip_span(item.onset, item.offset)) for path, items in (data.recordings or {}).items() for item in items
    }
    unlabelled = [
        at
        for at, clip in enumerate(data.clips)
        if data.recordings and clip.label == OTHER and (clip.path, clip.span_s) not in marked
    ]
    return HeadFitter(bank, data.clips, steps, numbers.tolist(), unlabelled)


def with_classes(base: ModelFile, classes: Mapping[str, FittedClass], *, keep: bool) -> ModelFile:
    """A new class takes the place of a kept one of its name."""
    new = set(map(label_key, classes))
    kept = [row for row, label in enumerate(base.spec.labels) if keep and label_key(label) not in new]
    return ModelFile(
        replace(base.spec, labels=[*(base.spec.labels[row] for row in kept), *classes]),
        base.encoder,
        reduce(Head.joined, (fitted.head for fitted in classes.values()), base.head.select(kept)),
        (*(base.rules[row] for row in kept), *(fitted.rule for fitted in classes.values())),
        base.weights,
    )
