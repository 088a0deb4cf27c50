"""An SB3 policy with one set of weights for every card, every row and every opponent."""

from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn
from torch.nn.functional import pad

from nimmt_agents.neural.shared.network import Shared, split
from nimmt_agents.neural.shared.reading import ROWS, SLOTS, Reading, group_sizes
from nimmt_env import Rules
from nimmt_training.sb3.whole_policy import WholeNetwork, WholePolicy
from nimmt_training.tensors import arrays_of


class _Members:
    """The cards in hand, or the seated opponents, of a whole batch in one flat list."""

    def __init__(self, group: Tensor) -> None:
        self._size, self._places = group.shape[:2]
        owner, place = group[..., 0].nonzero(as_tuple=True)
        self._counts = group[..., :1].sum(dim=1).clamp(min=1)
        # Spare members, owned by nobody, round the length up: each new length costs a new kernel.
        spare = -len(owner) % 256
        self.values = pad(group[owner, place], (0, 0, 0, spare))
        self._owner = pad(owner, (0, spare), value=self._size)
        self._index = self._owner * self._places + pad(place, (0, spare))

    def mean(self, values: Tensor) -> Tensor:
        sums = values.new_zeros(self._size + 1, values.shape[1]).index_add_(0, self._owner, values)
        return sums[:-1] / self._counts

    def spread(self, values: Tensor) -> Tensor:
        return pad(values, (0, 0, 0, 1)).index_select(0, self._owner)

    def unpack(self, values: Tensor) -> Tensor:
        flat = values.new_zeros(self._size * self._places + 1, 1).index_add_(0, self._index, values)
        return flat[:-1].view(self._size, self._places, 1)


class SharedNetwork(WholeNetwork):
    """Each card, row and opponent is read alone; their means form a context; then each card and
    row is scored in that context. Empty slots and seats are skipped, not padded.
    """

    latent_dim_pi = SLOTS + ROWS + 1
    low_precision = False  # compute in bfloat16; nimmt-train turns it on where that is faster

    def __init__(self, width: int) -> None:
        super().__init__()
        sizes, narrow, wide = group_sizes(), width // 2, 2 * width
        self.card = nn.Linear(sizes["card"], width)
        self.row = nn.Linear(sizes["row"], narrow)
        self.opponent = nn.Linear(sizes["opponent"], width)
        self.habits = nn.Linear(width, narrow)
        self.context = nn.Linear(width + 2 * narrow + sizes["table"], wide)
        self.card_in_context = nn.Linear(width, width)
        self.context_to_card = nn.Linear(wide, width)
        self.card_verdict = nn.Linear(width, width)
        self.card_score = nn.Linear(width, 1)
        self.row_in_context = nn.Linear(narrow, narrow)
        self.context_to_row = nn.Linear(wide, narrow)
        self.row_score = nn.Linear(narrow, 1)
        self.critic = nn.Linear(wide + width, width)
        self.critic_value = nn.Linear(width, 1)
        for layer in self.children():
            assert isinstance(layer, nn.Linear)
            nn.init.orthogonal_(layer.weight, 0.05 if layer.out_features == 1 else 1.2)
            nn.init.zeros_(layer.bias)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """The logits and the value."""
        with torch.autocast("cpu", enabled=self.low_precision):
            return self._forward(observations.bfloat16() if self.low_precision else observations)

    def _forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        cards, rows, opponents, table = split(observations)
        held, seated = _Members(cards), _Members(opponents)
        card, row = self.card(held.values).relu_(), self.row(rows.contiguous()).relu()
        habits = self.habits(self.opponent(seated.values).relu_()).relu_()
        summary = [held.mean(card), row.mean(dim=1), seated.mean(habits), table[:, 0]]
        context = self.context(torch.cat(summary, dim=1)).relu_()

        card = self.card_in_context(card).add_(held.spread(self.context_to_card(context)))
        verdict = self.card_verdict(card.relu_()).relu_()
        row = (self.row_in_context(row) + self.context_to_row(context)[:, None]).relu_()
        prospects = self.critic(torch.cat([context, held.mean(verdict)], dim=1)).relu_()
        with torch.autocast("cpu", enabled=False):
            card_scores = held.unpack(self.card_score(verdict.float()))[..., 0]
            row_scores = self.row_score(row.float())[..., 0]
            logits = torch.cat(
                [card_scores, row_scores, torch.zeros_like(row_scores[:, :1])], dim=1
            )
            return logits, self.critic_value(prospects.float())


class SharedPolicy(WholePolicy):
    """For MaskablePPO on an env with `observation=Reading()`. One model plays 2-10 players.

    `policy_kwargs` may set `width`, and `read_opponents=False` to go with `Reading(False)`.
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        width: int = 64,
        read_opponents: bool = True,
        **keywords: Any,
    ) -> None:
        slots = spaces.Discrete(SharedNetwork.latent_dim_pi)
        if observation_space != Reading().space(Rules()) or action_space != slots:
            raise ValueError(
                "SharedPolicy needs an env with observation=nimmt_training.Reading() and the "
                "default slot actions."
            )
        self.width, self.read_opponents = width, read_opponents
        super().__init__(observation_space, action_space, lr_schedule, **keywords)

    def _network(self) -> WholeNetwork:
        return SharedNetwork(self.width)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        own = {"width": self.width, "read_opponents": self.read_opponents}
        return super()._get_constructor_parameters() | own


def freeze_shared(policy: SharedPolicy) -> Shared:
    header = {"kind": "shared", "read_opponents": policy.read_opponents}
    return Shared(arrays_of(policy.mlp_extractor), header)
