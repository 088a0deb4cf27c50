"""The champion's network and observation, which stay as they were released."""
