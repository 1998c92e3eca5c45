"""The reward step and the policy steps."""
