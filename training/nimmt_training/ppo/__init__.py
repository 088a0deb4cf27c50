"""PPO in torch, for any module: `learner` has an update, `rollout` its games, `loss` its loss."""
