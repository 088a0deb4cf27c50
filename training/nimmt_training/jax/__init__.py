"""The league on an accelerator: `rollout` plays, `ppo` learns, and `learner` runs the two."""
