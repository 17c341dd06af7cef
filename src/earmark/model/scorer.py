"""A model's answers for frames that are already computed, as training, tuning and evaluation have them."""

from collections.abc import Iterable, Iterator

from earmark.audio.blocks import Floats
from earmark.model.clip import clip_logits
from earmark.model.encoder import Encoder
from earmark.model.file import ModelFile
from earmark.model.steps import StepScorer, step_scores
from earmark.model.windows import Encode, Windows, WindowScorer


class Scorer:
    """Safe to share between threads. `encode` may stand in for the file's encoder, or be shared with another scorer."""

    def __init__(self, file: ModelFile, encode: Encode | None = None) -> None:
        self.file, self.encode = file, encode or Encoder(file)

    def windows(self, blocks: Iterable[Floats]) -> Iterator[Windows]:
        """The windows that lie inside a clip, from which it gets its label."""
        scorer = WindowScorer(self.file, self.encode)
        for frames in blocks:
            yield from scorer.feed(frames)
        yield from scorer.finish()

    def clip_logits(self, frames: Floats) -> Floats:
        return clip_logits(self.file.head, self.windows([frames]))

    def steps(self, frames: Floats) -> Windows:
        """One window for each step of a clip, from which it gets its events."""
        return StepScorer(self.file, self.encode).feed(frames, last=True)[0]

    def step_scores(self, frames: Floats) -> Floats:
        """(steps, classes)"""
        return step_scores(self.file.head, [self.steps(frames)])
