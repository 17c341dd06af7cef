"""How far a network's answers for scenes are from the targets. Each loss is a mean over the scenes."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from earmark.audio.blocks import Floats

_cross_entropy = functional.binary_cross_entropy_with_logits
_HEAD_INPUT_SCALE = 0.25  # so that the network's learning rate suits the teacher's head


@dataclass(frozen=True)
class LossWeights:
    ranking: float = 1.0
    window: float = 1.0
    steps: float = 0.6
    teacher_embedding: float = 4.0
    teacher_scores: float = 0.3
    soft_labels: float = 0.0
    """For the scores that a linear head on the teacher's embedding gives the network's own classes."""


def ranking_loss(logits: Tensor, shares: Tensor, window: Tensor, known: Tensor) -> Tensor:
    """Each labelled class against the absent ones and `other`, whose logit is 0. Present classes do not compete."""
    absent = logits.masked_fill((window > 0) | (known == 0), -1e4)
    rivals = functional.softplus(absent.logsumexp(1, keepdim=True))
    present = (functional.softplus(rivals - logits) * shares).sum(1)
    return (present + rivals[:, 0] * (1 - shares.sum(1)).clamp(min=0)).mean()


def window_loss(logits: Tensor, window: Tensor, known: Tensor) -> Tensor:
    return _cross_entropy(logits, window, known, reduction="sum") / len(logits)


def step_loss(logits: Tensor, steps: Tensor, window: Tensor, known: Tensor, timed: Tensor) -> Tensor:
    """Where it is not known when a class sounds, its best step must give the window's answer."""
    each_step = _cross_entropy(logits, steps, timed[..., None], reduction="sum") / logits.shape[2]
    return (each_step + _cross_entropy(logits.amax(2), window, known - timed, reduction="sum")) / len(logits)


class Distillation(nn.Module):
    """Reads the teacher's answers from the network's window vector. It is dropped after training."""

    def __init__(self, vector_size: int, class_count: int, embeddings: Floats, scores: Floats) -> None:
        """`embeddings` and `scores` are the teacher's, for some of the training scenes."""
        super().__init__()
        self.to_embedding = nn.Linear(vector_size, embeddings.shape[1])
        self.to_scores = nn.Linear(vector_size, scores.shape[1])
        self.teacher_head = nn.Linear(embeddings.shape[1], class_count)
        self.mean = nn.Buffer(torch.from_numpy(embeddings.mean(axis=0)))
        self.spread = nn.Buffer(torch.from_numpy(embeddings.std(axis=0) + 0.05 * embeddings.std()))
        with torch.no_grad():  # at first they pull the network nowhere, which spares one that is being fine-tuned
            for weights in self.parameters():
                weights.zero_()
            self.to_scores.bias.copy_(torch.from_numpy(scores.mean(axis=0)).logit(1e-5))
            self.teacher_head.bias.fill_(-3)

    def forward(self, vectors: Tensor, embeddings: Tensor, scores: Tensor, weights: LossWeights) -> Tensor:
        embedding_error = functional.mse_loss(self.to_embedding(vectors).float(), self._standard(embeddings))
        score_error = _cross_entropy(self.to_scores(vectors).float(), scores, reduction="sum") / len(scores)
        return weights.teacher_embedding * embedding_error + weights.teacher_scores * score_error

    def teacher_logits(self, embeddings: Tensor) -> Tensor:
        """The head that gives them learns beside the network, from the same scenes, so it hears no other clip."""
        logits: Tensor = self.teacher_head(functional.dropout(self._standard(embeddings), 0.2) * _HEAD_INPUT_SCALE)
        return logits.float()

    def _standard(self, embeddings: Tensor) -> Tensor:
        return (embeddings - self.mean) / self.spread


def soft_label_loss(logits: Tensor, teacher_logits: Tensor) -> Tensor:
    """Each class on its own, and all of them against each other and `other`."""
    teacher_logits = teacher_logits.detach()
    each = _cross_entropy(logits, teacher_logits.sigmoid(), reduction="sum") / len(logits)
    own, taught = (functional.pad(values, (0, 1)) for values in (logits, teacher_logits))
    return each + functional.cross_entropy(own, taught.softmax(1))
