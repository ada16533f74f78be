"""A routing policy learned by masked REINFORCE, in NumPy."""

from flightspec.reference.routing.learner.features import FEATURES
from flightspec.reference.routing.learner.policy import Learned, load_policy, save_weights
from flightspec.reference.routing.learner.reinforce import Training, train

__all__ = ["FEATURES", "Learned", "Training", "load_policy", "save_weights", "train"]
