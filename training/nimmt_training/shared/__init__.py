"""The champion's policy, which stays as it was released."""
