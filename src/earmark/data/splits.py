"""Dividing clips so that nothing of a test recording is trained on."""

from collections import defaultdict
from collections.abc import Hashable

import numpy as np

from earmark.data.features import Features, Indices
from earmark.errors import DataError


def families(features: Features, indices: Indices) -> list[Indices]:
    """Group the clips that share a recording or are exact duplicates."""
    parents: dict[Hashable, Hashable] = {}

    def root(key: Hashable) -> Hashable:
        while parents.setdefault(key, key) != key:
            parents[key] = key = parents[parents[key]]
        return key

    for index in indices:
        parents[root(int(features.digests[index]))] = root(features.clips[index].group)
    members = defaultdict(list)
    for index in indices:
        members[root(features.clips[index].group)].append(index)
    return [np.array(family) for family in members.values()]


def split_evenly(features: Features, indices: Indices, part_count: int, seed: int) -> list[Indices]:
    """Share whole families into parts that each hold about the same share of every class."""
    _, classes = np.unique([clip.label for clip in features.clips], return_inverse=True)
    totals = np.bincount(classes[indices], minlength=classes.max() + 1).clip(min=1)
    held = np.zeros((part_count, len(totals)))
    parts: list[list[int]] = [[] for _ in range(part_count)]
    groups = families(features, indices)
    shuffled = [groups[at] for at in np.random.default_rng(seed).permutation(len(groups))]
    # Families that would overfill a part go first and away from part 0, which callers hold out.
    fair_share = totals / part_count
    counts = [np.bincount(classes[family], minlength=len(totals)) for family in shuffled]
    oversized = [bool((count > 2 * fair_share.clip(min=1)).any()) for count in counts]
    for at in sorted(range(len(shuffled)), key=lambda at: not oversized[at]):
        crowding = held @ (counts[at] / totals**2)
        crowding[0] += np.inf if oversized[at] else 0
        part = int(np.lexsort((held.sum(axis=1), crowding))[0])
        held[part] += counts[at]
        parts[part] += shuffled[at].tolist()
    return [np.array(sorted(part), np.int64) for part in parts]


def hold_out(features: Features, indices: Indices, part_count: int, seed: int) -> tuple[Indices, Indices]:
    """Return the rest and one of `part_count` parts. A class is never held out whole."""
    held = split_evenly(features, indices, part_count, seed)[0]
    remaining_labels = {features.clips[index].label for index in np.setdiff1d(indices, held).tolist()}
    kept = [f for f in families(features, held) if all(features.clips[index].label in remaining_labels for index in f)]
    held = np.sort(np.concatenate([np.empty(0, np.int64), *kept]))
    return np.setdiff1d(indices, held), held


def apart_from(features: Features, training: Indices, test: Indices) -> Indices:
    """`training` without exact copies of test clips. A recording with one class on both sides is an error."""
    tested = {(features.clips[index].group, features.clips[index].label): index for index in test}
    for index in training:
        clip = features.clips[index]
        if (twin := tested.get((clip.group, clip.label))) is not None:
            raise DataError(
                f"recording '{clip.group}' has '{clip.label}' on both sides of the split, which would inflate the "
                f"score: {clip.path} and {features.clips[twin].path}"
            )
    return training[~np.isin(features.digests[training], features.digests[test])]
