"""How much work each row is given."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sizes:
    runs: int = 3
    small: int = 20
    usual: int = 200
    large: int = 2000
    stock_sample: int = 20  # for MiniLM

    @property
    def trivial_sample(self):
        return max(3, self.stock_sample // 3)

    @property
    def least_sample(self):
        """For the other slow rows. Three is the fewest that has a wrong answer."""
        return max(3, self.stock_sample // 6)


# Enough to show that every row works. Its times mean nothing.
SMOKE = Sizes(runs=1, small=3, usual=6, large=9, stock_sample=3)
