"""Magnetic mirror descent (Sokota et al., 2023) as a loss, in the league.

PPO's policy is pulled towards a magnet, here the uniform policy, and towards the policy that
played the games.

python examples/mirror_descent.py
nimmt-train league --set loss=examples/mirror_descent.py:mmd_loss --set entropy=0
"""

import tempfile
from typing import Any

from torch import Tensor

from nimmt_agents import Result, evaluate
from nimmt_training import Batch, Config, Outputs, ppo_loss, read_settings, train

MAGNET_COEF, PROXIMAL_COEF = 0.05, 0.1


def kl(log_probs: Tensor, others: Tensor) -> Tensor:
    """Illegal actions have a probability of 0, and so add nothing."""
    return (log_probs.exp() * (log_probs - others)).sum(dim=1).mean()


def mmd_loss(outputs: Outputs, batch: Batch, config: Config) -> Tensor:
    log_probs = outputs.logits.log_softmax(dim=1)
    uniform = -batch.mask.sum(dim=1, keepdim=True).log()
    magnet_kl, proximal_kl = kl(log_probs, uniform), kl(log_probs, batch.logits)
    outputs.metrics.update(magnet_kl=magnet_kl, proximal_kl=proximal_kl)  # for TensorBoard
    return ppo_loss(outputs, batch, config) + MAGNET_COEF * magnet_kl + PROXIMAL_COEF * proximal_kl


def main(steps: int = 1_000_000, **settings: Any) -> Result:
    own = {"loss": mmd_loss, "entropy": 0, "steps": steps}  # the magnet takes the bonus's place
    config = Config().updated(read_settings("league") | own | settings)
    with tempfile.TemporaryDirectory() as folder:
        return evaluate(train(folder, config, progress=True), "greedy", deals=2000)


if __name__ == "__main__":
    result = main()
    print(f"Margin against three greedy: {result.margin:+.2f} ± {result.margin_ci:.2f}")
