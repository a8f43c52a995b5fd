"""A whole Tracker.step beside the PyTorch yardstick, in one run: `make bench`."""

import itertools

import pytest
import torch
from flying import episode, fly_until
from torch import nn

from aeroctl.sim.conditions import SENSORS

TICKS = 1200  # of the wave's 1254
FIELD = {"beam": "nominal", "condition": "field"}  # whose poses are as late as the markers
EVERY_SENSOR = FIELD | {"changes": {"sensors": SENSORS}}
CASES = {str(beam): {"beam": beam} for beam in ("nominal", (1, 1), "adaptive", (6, 6))} | {
    "field": FIELD,
    "every sensor": EVERY_SENSOR,
    "flexible, every sensor": EVERY_SENSOR | {"robot": "flexible"},
}


class StockCritic(nn.Module):
    """The paper's critic as it is usually written."""

    def __init__(self):
        super().__init__()
        self.embed = nn.Linear(10, 32)
        self.position = nn.Parameter(torch.randn(8, 32))
        layer = nn.TransformerEncoderLayer(32, 4, 64, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 2)
        self.value, self.advantage = nn.Linear(32, 1), nn.Linear(32, 125)

    def forward(self, windows):
        pooled = self.encoder(self.embed(windows) + self.position)[:, -1]
        advantage = self.advantage(pooled)
        return self.value(pooled) + advantage - advantage.mean(dim=1, keepdim=True)


@pytest.mark.benchmark(group="tick")
def test_pytorch_yardstick(benchmark):
    torch.set_num_threads(1)
    critics, windows = [StockCritic().eval(), StockCritic().eval()], torch.randn(6, 8, 10)

    def six_calls():
        for _, critic in itertools.product(range(6), critics):
            critic(windows)

    with torch.no_grad():
        benchmark.pedantic(six_calls, rounds=TICKS, warmup_rounds=50)


@pytest.mark.benchmark(group="tick")
@pytest.mark.parametrize("case", CASES)
def test_step(benchmark, case):
    """Replays a real flight's observations, so the ticks run back to back on true inputs."""
    flown, replayed = (episode("wave", **CASES[case]) for _ in range(2))
    observations = []
    for run in (flown, replayed):
        fly_until(run, 3.6)
    for observation in itertools.islice(flown.observations(), TICKS):
        observations.append(observation)
        flown.apply(flown.tracker.step(observation))
    feed = iter(observations)
    last = benchmark.pedantic(
        replayed.tracker.step, setup=lambda: ((next(feed),), {}), rounds=TICKS
    )
    assert last.phase == "track"
    assert (last.torque == flown.commands[-1].torque).all()
