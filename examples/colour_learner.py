"""A learner of your own: each pixel gets the class that its colour was most often given.

Try it with this folder on the path:

    PYTHONPATH=examples ell run --learner colour_learner:ColourTable

To give it a short name, declare it in your package's pyproject.toml:

    [project.entry-points."ell.learners"]
    colours = "colour_learner:ColourTable"
"""

import numpy as np

from ell_core.frame import Frame
from ell_perception.learner import Learner, Lesson, Prediction, Weights


def colour_bins(frame: Frame) -> np.ndarray:
    return frame.rgb // 32 @ np.array([64, 8, 1])


class ColourTable(Learner):
    def fit(self, weights: Weights | None, lesson: Lesson) -> Weights:
        counts = np.zeros((512, 256))
        for key in lesson.buildings:  # counting afresh also forgets the withdrawn labels
            label = lesson.read(key)
            marked = label.labels >= 0
            np.add.at(counts, (colour_bins(label.frame)[marked], label.labels[marked]), 1)
        counts += counts.sum(axis=0) / counts.sum()  # an unseen colour gets the commonest class
        doubt = 1 - counts.max(axis=1) / counts.sum(axis=1)
        return {"class": counts.argmax(axis=1).astype(np.int16), "doubt": doubt.astype(np.float32)}

    def predict(self, weights: Weights, frame: Frame, *_: object) -> Prediction:
        bins = colour_bins(frame)
        return Prediction(weights["class"][bins], weights["doubt"][bins])
