"""A training run's settings: one TOML file, in which every key is optional."""

from typing import Annotated, Literal

import msgspec

from aeroctl.files import NonNegative, Positive, Record
from aeroctl.policy import Task

Count = Annotated[int, msgspec.Meta(ge=1, le=10**8)]
Size = Annotated[int, msgspec.Meta(ge=1, le=512)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class Network(Record, frozen=True):
    width: Size = 32
    heads: Size = 4
    feed_forward: Size = 64
    # For comparison: `mean` pools all tokens instead of the last, and `mlp` sees only the last.
    kind: Literal["transformer", "mean", "mlp"] = "transformer"

    def __post_init__(self) -> None:
        if self.width % 2 or self.width % self.heads:
            raise ValueError("width must be even and a multiple of heads")


class Dqn(Record, frozen=True):
    replay_ticks: Annotated[int, msgspec.Meta(ge=10_000, le=20_000_000)] = 1_000_000
    batch: Annotated[int, msgspec.Meta(ge=32, le=65_536)] = 512
    updates: Count = 80  # a round
    learning_rate: Positive = 2e-3  # falls along a cosine to a fiftieth of this
    polyak: Share = 0.02  # of the online critic that enters the target at each update
    exploration: tuple[Share, Share] = (0.2, 0.03)  # the chance of a random action, first and last
    teacher_weight: tuple[NonNegative, NonNegative] = (0.1, 0.05)  # of its loss, first and last


class Meta(Record, frozen=True):
    hidden: Size = 64
    learning_rate: Positive = 3e-3
    entropy_bonus: NonNegative = 0.001
    budget: Positive = 6.0  # the mean of width x depth that is allowed
    switch_cost: NonNegative = 0.1  # for each step of width or depth, in the same unit
    dual_rate: Positive = 1e-5
    temperature: Positive = 0.01  # of the softmax whose entropy is a feature


class Settings(Record, frozen=True):
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0
    robot: str | None = None  # a robot file, relative to this one; the reference robot if absent
    rounds: Count = 600  # of flying, then learning
    warm_up_rounds: Count = 10  # of these, flown on the nominal law with random actions
    flights: Count = 6  # a round
    speeds: tuple[Positive, Positive] = (0.1, 0.6)  # m/s
    task: Task = Task()
    network: Network = Network()
    dqn: Dqn = Dqn()
    meta: Meta = Meta()

    def __post_init__(self) -> None:
        if self.warm_up_rounds >= self.rounds:
            raise ValueError("rounds must exceed warm_up_rounds")
        if self.speeds[0] > self.speeds[1]:
            raise ValueError("speeds must be the lowest, then the highest")
