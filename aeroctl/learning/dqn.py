"""Double DQN with a Polyak-averaged target (eq. 34-35), and the teacher's loss beside it."""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional

from aeroctl.learning.critic import Critic
from aeroctl.learning.replay import Batch


class DoubleDqn(nn.Module):
    def __init__(self, critic: Critic, discount: float, polyak: float) -> None:
        super().__init__()
        self.online = critic
        self.target = copy.deepcopy(critic).requires_grad_(False)
        self._discount = discount
        self._polyak = polyak

    @torch.no_grad()
    def targets(self, batch: Batch) -> Tensor:
        """The online critic picks the next action, and the target critic values it."""
        chosen = self.online(batch.next_windows).argmax(dim=1, keepdim=True)
        later: Tensor = self.target(batch.next_windows).gather(1, chosen).squeeze(1)
        return batch.rewards + self._discount * later

    def update(
        self, batch: Batch, optimiser: torch.optim.Optimizer, teacher_weight: float
    ) -> dict[str, Tensor]:
        terms = self.online.terms(batch.windows)
        taken = (terms * self.online.basis.T[batch.actions]).sum(dim=1)
        temporal = functional.mse_loss(taken, self.targets(batch))
        teacher = functional.mse_loss(terms[:, 1:], batch.advantages)
        optimiser.zero_grad()
        torch.autograd.backward(temporal + teacher_weight * teacher)
        nn.utils.clip_grad_norm_(self.online.parameters(), 1.0, foreach=True)
        optimiser.step()
        with torch.no_grad():
            for slow, fast in zip(self.target.parameters(), self.online.parameters(), strict=True):
                slow.lerp_(fast, self._polyak)
        return {"temporal_loss": temporal.detach(), "teacher_loss": teacher.detach()}
