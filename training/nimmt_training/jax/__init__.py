"""The league on an accelerator: `games` plays, `ppo` learns, and `learner` runs the two."""
