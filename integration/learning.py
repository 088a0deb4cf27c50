"""Train with a recipe at full size, then score each seat's policy against random players."""

import argparse
import time

import numpy as np
import torch
from isolation import require_loopback_only
from recipes import run_recipe

import nimmt_env

# Far from the seeds that the recipes train on.
SEED = 1_000_000


@torch.no_grad()
def bullheads(logits, seat, deals):
    """What `seat` takes in each deal, playing its best legal action among random players."""
    env = nimmt_env.BatchEnv(deals, players=4, autoreset=False, illegal="raise")
    rng = np.random.default_rng(SEED)
    out = env.reset(seed=SEED + seat)
    while not out.done.all():
        # Random players play a random card, but take the cheapest row.
        cheapest = env.rules.hand_size + env.view(0).cheapest_row[:, None]
        choosing = np.take_along_axis(out.mask, cheapest[:, None], axis=2)[..., 0]
        actions = np.where(choosing, cheapest, env.random_actions(rng))
        preferences = logits(torch.from_numpy(out.obs)).numpy()
        actions[:, seat] = np.where(out.mask, preferences, -np.inf)[:, seat].argmax(axis=1)
        out = env.step(actions)
    return out.final_scores[:, seat]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=["TorchRL", "RLlib"])
    parser.add_argument("--deals", type=int, default=10_000, help="for each seat")
    parser.add_argument("--iterations", type=int, help="instead of the recipe's number")
    args = parser.parse_args()
    if args.library == "RLlib":
        require_loopback_only()
    torch.set_num_threads(1)

    constants = {} if args.iterations is None else {"ITERATIONS": args.iterations}
    start = time.perf_counter()
    recipe = run_recipe(args.library, **constants)
    print(f"{recipe['ITERATIONS']} iterations in {time.perf_counter() - start:.0f} s")
    for seat in range(4):
        taken = bullheads(recipe["logits"], seat, args.deals)
        half_width = 1.96 * taken.std(ddof=1) / np.sqrt(args.deals)
        print(f"player_{seat}: {taken.mean():.2f} ± {half_width:.2f} bullheads a round")


if __name__ == "__main__":
    main()
