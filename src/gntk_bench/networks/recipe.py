"""How a network is sized and trained: everything that its kernel does not depend on."""

from dataclasses import dataclass

from gntk_bench.errors import require_choice, require_integer, require_number


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The defaults are those of GIN's authors (Xu et al. 2019), on a smaller budget.

    Attributes:
        width: hidden units in each layer.
        batch_norm: normalise before each ReLU.
        dropout: the rate on each head's output; for regression, on its input.
        learn_eps: learn an addition to each node's own weight, for each block.
        learning_rate: Adam's, at the start.
        halve_every: epochs between halvings of the learning rate. None never halves it.
        epochs: how many are run. None stops when the validation score does, within a budget.
        steps_per_epoch: an epoch is this many random batches. None follows the data's size.
        batch_size: graphs in a batch.
        weight_decay: AdamW's: each step shrinks every weight by this times the learning rate.
        validation: the share of the training set that is held out, to choose the weights to keep.
        patience: with `epochs=None`, the fewest epochs without a gain that end the training.
        average_over: score and keep a moving average of the weights over about this many epochs.
            0 takes the weights as they are.
        scaled_start: start with small outputs, however large the graphs are.
        node_dropout: on one graph, in place of `dropout`: on each block's and head's input.
        node_batch_norm: on one graph, in place of `batch_norm`.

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
    halve_every: int | None = 5
    epochs: int | None = 20
    steps_per_epoch: int | None = 20
    batch_size: int = 32
    weight_decay: float = 0.0
    validation: float = 0.0
    patience: int = 20
    average_over: float = 0.0
    scaled_start: bool = False
    node_dropout: float = 0.5
    node_batch_norm: bool = False

    def __post_init__(self) -> None:
        for name in ("width", "patience"):
            require_integer(f"recipe.{name}", getattr(self, name))
        for name in ("halve_every", "epochs", "steps_per_epoch"):
            if getattr(self, name) is not None:
                require_integer(f"recipe.{name}", getattr(self, name))
        require_integer("recipe.batch_size", self.batch_size, minimum=2 if self.batch_norm else 1)
        for name in ("dropout", "node_dropout"):
            require_number(f"recipe.{name}", getattr(self, name), at_least=0, below=1)
        require_number("recipe.learning_rate", self.learning_rate, above=0)
        require_number("recipe.weight_decay", self.weight_decay, at_least=0)
        require_number("recipe.validation", self.validation, at_least=0, below=1)
        require_number("recipe.average_over", self.average_over, at_least=0)
        for name in ("scaled_start", "node_batch_norm"):
            require_choice(f"recipe.{name}", getattr(self, name), (True, False))
