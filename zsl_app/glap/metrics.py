"""Accuracy, in percent."""

import numpy as np


def class_accuracies(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """For each class that has photos, in order of label."""
    counts = np.bincount(truth)
    return 100 * np.bincount(truth, truth == predicted)[counts > 0] / counts[counts > 0]


def per_class_accuracy(truth: np.ndarray, predicted: np.ndarray) -> float:
    return float(class_accuracies(truth, predicted).mean())


def harmonic_mean(seen: float, unseen: float) -> float:
    return 2 * seen * unseen / (seen + unseen) if seen + unseen else 0.0
