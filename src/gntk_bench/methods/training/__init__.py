"""Training networks with Lightning: many as one stack where they allow it, or one at a time."""

from gntk_bench.methods.training.convergence import has_converged
from gntk_bench.methods.training.lessons import Lesson, Trained
from gntk_bench.methods.training.scoring import predict
from gntk_bench.methods.training.stacks import train
from gntk_bench.methods.training.trainer import TrainerSettings

__all__ = ["Lesson", "Trained", "TrainerSettings", "has_converged", "predict", "train"]
