"""An agent of your own: it asks when a view is new and shows many kinds of thing.

Try it with this folder on the path:

    PYTHONPATH=examples ell run --agent busy_view_agent:BusyView

To give it a short name, declare it in your package's pyproject.toml:

    [project.entry-points."ell.agents"]
    busy = "busy_view_agent:BusyView"
"""

import numpy as np

from ell_policy.agent import Agent, Observation


class BusyView(Agent):
    def reset(self, seed: int) -> None:
        self.last_asked = 0

    def wants_label(self, observation: Observation) -> bool:
        percept = observation.percept()
        classes_in_view = len(np.unique(percept.segmentation))
        waited = observation.step - self.last_asked
        if observation.labels_used and (percept.novelty < 0.7 or classes_in_view * waited < 60):
            return False
        self.last_asked = observation.step
        return True
