"""How far a network's answers for scenes are from the targets. Each loss is a mean over the scenes."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from earmark.audio.blocks import Floats

_cross_entropy = functional.binary_cross_entropy_with_logits


@dataclass(frozen=True)
class LossWeights:
    ranking: float = 1.0
    window: float = 1.0
    steps: float = 0.6
    teacher_embedding: float = 4.0
    teacher_scores: float = 0.3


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

    def __init__(self, vector_size: int, embeddings: Floats, scores: Floats) -> None:
        """`embeddings` and `scores` are the teacher's, for some of the training scenes."""
        super().__init__()
        self.to_embedding = nn.Linear(vector_size, embeddings.shape[1])
        self.to_scores = nn.Linear(vector_size, scores.shape[1])
        self.mean = nn.Buffer(torch.from_numpy(embeddings.mean(axis=0)))
        self.spread = nn.Buffer(torch.from_numpy(embeddings.std(axis=0) + 0.05 * embeddings.std()))
        with torch.no_grad():  # at first they pull the network nowhere, which spares one that is being fine-tuned
            for weights in self.parameters():
                weights.zero_()
            self.to_scores.bias.copy_(torch.from_numpy(scores.mean(axis=0)).logit(1e-5))

    def forward(self, vectors: Tensor, embeddings: Tensor, scores: Tensor, weights: LossWeights) -> Tensor:
        embedding_error = functional.mse_loss(self.to_embedding(vectors).float(), (embeddings - self.mean) / self.spread)
        score_error = _cross_entropy(self.to_scores(vectors).float(), scores, reduction="sum") / len(scores)
        return weights.teacher_embedding * embedding_error + weights.teacher_scores * score_error
