"""A class and its score, from a network that gives one vector."""

from collections.abc import Sequence

import numpy as np


def is_classifier(outputs: Sequence[np.ndarray]) -> bool:
    return len(outputs) == 1 and outputs[0].size > 1 and outputs[0].size == max(outputs[0].shape)


def classify(output: np.ndarray, labels: Sequence[str]) -> tuple[str, float]:
    """Logits go through softmax; values that are already probabilities stay as they are."""
    scores = output.ravel().astype(np.float64)
    if scores.min() < 0 or abs(scores.sum() - 1) > 1e-3:
        scores = np.exp(scores - scores.max())
        scores /= scores.sum()
    best = int(scores.argmax())
    return labels[best] if labels else str(best), float(scores[best])
