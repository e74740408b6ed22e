"""How a network is sized and trained: everything that its kernel does not depend on."""

from dataclasses import dataclass

from gntk_bench.errors import require_integer, require_number


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The defaults are those of GIN's authors (Xu et al. 2019), on a smaller budget.

    Attributes:
        width: hidden units in each layer.
        batch_norm: normalise before each ReLU.
        dropout: the rate on each head's output; for regression, on its input.
        learn_eps: learn an addition to each node's own weight, for each block.
        learning_rate: Adam's, at the start.
        halve_every: epochs between halvings of the learning rate.
        epochs, steps_per_epoch: an epoch is this many random batches, whatever the data's size.
        batch_size: graphs in a batch.

    Example:
        >>> from gntk_bench import Recipe
        >>> recipe = Recipe(width=32, epochs=50)
        >>> recipe.epochs * recipe.steps_per_epoch
        1000
    """

    width: int = 64
    batch_norm: bool = True
    dropout: float = 0.5
    learn_eps: bool = False
    learning_rate: float = 0.01
    halve_every: int = 5
    epochs: int = 20
    steps_per_epoch: int = 20
    batch_size: int = 32

    def __post_init__(self) -> None:
        for name in ("width", "halve_every", "epochs", "steps_per_epoch"):
            require_integer(f"recipe.{name}", getattr(self, name))
        require_integer("recipe.batch_size", self.batch_size, minimum=2 if self.batch_norm else 1)
        require_number("recipe.dropout", self.dropout, at_least=0, below=1)
        require_number("recipe.learning_rate", self.learning_rate, above=0)
