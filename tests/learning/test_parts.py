"""The critic, the replay, the teacher and the meta-policy, each against a known answer."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn

from aeroctl import _core
from aeroctl.learning.critic import Critic
from aeroctl.learning.dqn import DoubleDqn
from aeroctl.learning.meta import MetaPolicy
from aeroctl.learning.replay import Batch, Replay
from aeroctl.learning.settings import Meta, Network
from aeroctl.learning.teacher import Lesson, Teacher
from aeroctl.policy import Reward, Task


def test_the_critic_is_a_stock_encoder_layer_without_norms_under_a_dueling_head():
    torch.manual_seed(0)
    critic = Critic(Network(), Task())
    width = critic.embed.out_features
    attention = nn.MultiheadAttention(width, critic.heads, batch_first=True)
    attention.in_proj_weight.data = torch.cat(
        [critic.query.weight, critic.key.weight, critic.value.weight]
    )
    attention.in_proj_bias.data[:width] = critic.query.bias
    attention.out_proj.load_state_dict(critic.mix.state_dict())
    windows = torch.randn(5, _core.WINDOW, _core.FEATURES)
    tokens = critic.embed(windows) + critic.position
    attended = tokens + attention(tokens, tokens, tokens)[0]
    terms = critic.head(attended + critic.contract(critic.expand(attended).relu()))[:, -1]
    torch.testing.assert_close(critic.terms(windows), terms)
    torch.testing.assert_close(critic(windows).mean(dim=1), terms[:, 0])


def test_double_dqn_alone_finds_the_values_of_a_known_task():
    torch.manual_seed(0)
    task = Task(discount=0.5)
    dqn = DoubleDqn(Critic(Network(), task), task.discount, polyak=0.1)
    optimiser = torch.optim.Adam(dqn.online.parameters(), 3e-3)
    payoffs = (
        1 - 20 * torch.tensor(task.residuals() - task.residuals()[37]).square().sum(dim=1).float()
    )
    windows = torch.zeros(125, _core.WINDOW, _core.FEATURES)
    batch = Batch(windows, torch.arange(125), payoffs, windows, torch.zeros(125, 9))
    for _ in range(700):
        dqn.update(batch, optimiser, teacher_weight=0)
    # The best action pays 1 for ever, which is worth 2.
    torch.testing.assert_close(dqn.target(windows[:1])[0], payoffs + 0.5 * 2, atol=0.02, rtol=0)


def test_the_target_critic_values_the_online_critics_choice():
    dqn = DoubleDqn(Critic(Network(), Task()), 0.9, polyak=0.1)
    dqn.online.head.bias.data[1:4], dqn.target.head.bias.data[1:4] = 50, -50
    windows = torch.zeros(1, _core.WINDOW, _core.FEATURES)
    target = dqn.targets(
        Batch(windows, torch.tensor([0]), torch.ones(1), windows, torch.zeros(1, 9))
    )
    assert target.item() == pytest.approx(1 + 0.9 * dqn.target(windows)[0, 124].item())


def test_replayed_windows_never_mix_flights_even_after_the_ring_wraps():
    replay, random = Replay(500, 9), np.random.default_rng(0)
    for flight in range(1, 30):
        count = random.integers(5, 120)
        tokens = np.zeros((count + 3, _core.FEATURES), "f")
        tokens[:, 0], tokens[:, 1] = flight, np.arange(1, count + 4)
        trace = SimpleNamespace(tokens=tokens, actions=np.arange(1, count + 4))
        replay.add(
            trace.tokens, trace.actions, Lesson(np.full(count, float(flight)), np.zeros((count, 9)))
        )
        batch = replay.sample(300, random)
        ticks = (batch.actions[:, None] + torch.arange(1 - _core.WINDOW, 1)).clamp(min=0)
        assert torch.equal(batch.windows[..., 1].long(), ticks)
        assert torch.equal(batch.windows[..., 0], batch.rewards[:, None] * (ticks > 0))
        assert torch.equal(batch.next_windows[:, -1, 1].long(), batch.actions + 1)


def test_the_teacher_picks_the_action_that_would_have_cancelled_the_error():
    task = Task(reward=Reward(change_weight=0))
    residuals, random, count = task.residuals(), np.random.default_rng(0), 20_000
    impulse = np.array([0, 0, 0.3, 0.7, 1, 0.6, 0.3, 0.1]) * 1e-4

    def flown(actions, unprovoked):
        pushes = 40 * residuals[actions] + unprovoked
        misses = np.column_stack([np.convolve(axis, impulse)[:count] for axis in pushes.T])
        still = np.zeros((count, 3))
        return SimpleNamespace(
            actions=actions, explored=np.ones(count, bool), torques=residuals[actions],
            alongs=still,
            responses=np.tile(40 * np.eye(3), (count, 1, 1)), misses=misses, joint_rates=still,
            violations=np.zeros(count, bool),
        )  # fmt: skip

    teacher = Teacher(task)
    teacher.observe(flown(random.integers(125, size=count), 0))
    np.testing.assert_allclose(
        teacher.sums[0, 0, :6] / teacher.sums[0, 1, :6], impulse[2:], atol=3e-6
    )
    shove = np.zeros((count, 3))
    shove[100] = -40 * residuals[24]
    lesson = teacher.teach(flown(np.full(count, 62), shove))
    basis = Critic(Network(), task).basis[1:].numpy()
    assert (lesson.advantages[[100, 500]] @ basis).argmax(axis=1).tolist() == [24, 62]


def test_the_meta_policy_spends_its_budget_where_search_pays():
    torch.manual_seed(0)
    meta = MetaPolicy(Meta(budget=8, switch_cost=0, dual_rate=2e-5))
    optimiser = torch.optim.Adam(meta.parameters(), 3e-3)
    features = torch.zeros(2000, _core.META_FEATURES)
    features[:1000, 0] = 1
    spent = []
    for _ in range(600):
        entries = torch.multinomial(meta(features).exp(), 1)
        beams = torch.cat([entries // 6 + 1, entries % 6 + 1], dim=1)
        costs = torch.from_numpy(meta.costs(beams.numpy())).float()
        meta.update(optimiser, features, beams, 0.02 * features[:, 0] * costs.sqrt(), costs)
        spent.append((costs[:1000].mean(), costs[1000:].mean()))
    hard, easy = np.mean(spent[-300:], axis=0)
    assert hard > 3 * easy
    assert (hard + easy) / 2 == pytest.approx(8, abs=1.5)
