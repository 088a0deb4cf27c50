"""A set transformer of one's own, trained in the league.

python examples/set_transformer.py
nimmt-train league --set policy=examples/set_transformer.py:SetTransformer
"""

import tempfile
from typing import Any

import torch
from torch import Tensor, nn

import nimmt_env
from nimmt_agents import Result, evaluate
from nimmt_agents.networks import EntityGroups
from nimmt_training import Config, read_settings, train


class SetTransformer(nn.Module):
    """Every card, row and seat is a token, and an action is scored from the token that it names."""

    observation = EntityGroups  # a dict of (N, members, features) bytes

    def __init__(self, observation_space: Any, action_space: Any, config: Any) -> None:
        super().__init__()
        width, self.seats = config.width, max(config.table_sizes or [config.rules.players])
        self.tops = {name: torch.tensor(box.high[0]) for name, box in observation_space.items()}
        self.embed = nn.ModuleDict({k: nn.Linear(len(top), width) for k, top in self.tops.items()})
        self.attention = nn.TransformerEncoderLayer(
            width, 2, width, dropout=0.0, batch_first=True, norm_first=True
        )
        self.actor = nn.Linear(width, int(action_space.n))
        self.critic = nn.Linear(width, 1)
        nn.init.zeros_(self.actor.weight)

        # The tokens come in this order. An action that names nothing has an output of its own.
        cards, rows = (observation_space[name].shape[0] for name in ("card", "row"))
        first = {"card": 1, "row": 1 + cards, "seat": 1 + cards + rows}
        subjects = nimmt_env.encoder("entities").subjects(config.rules)
        self.token = [first[group] + at if group in first else 0 for group, at in subjects]
        self.output = [0 if group in first else 1 + at for group, at in subjects]
        if any(group == "seat" for group, _ in subjects):
            self.seats = observation_space["seat"].shape[0]

    def forward(self, obs: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        obs = obs | {"seat": obs["seat"][:, : self.seats]}
        names, device = ("table", "card", "row", "seat"), obs["table"].device
        tokens = torch.cat([self.embed[k](obs[k] / self.tops[k].to(device)) for k in names], dim=1)
        absent = torch.cat([obs[k][..., 0] == 0 for k in names], dim=1)
        tokens = self.attention(tokens.relu(), src_key_padding_mask=absent)
        return self.actor(tokens)[:, self.token, self.output], self.critic(tokens[:, 0])[:, 0]


def main(steps: int = 1_000_000, **settings: Any) -> Result:
    own = {"policy": SetTransformer, "width": 32, "learning_rate": 4e-3, "steps": steps}
    config = Config().updated(read_settings("league") | own | settings)
    with tempfile.TemporaryDirectory() as folder:
        return evaluate(train(folder, config, progress=True), "greedy", deals=2000)


if __name__ == "__main__":
    result = main()
    print(f"Margin against three greedy: {result.margin:+.2f} ± {result.margin_ci:.2f}")
