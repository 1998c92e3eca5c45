"""Settings that keep the whole suite light and repeatable."""

import torch
from hypothesis import settings

torch.set_num_threads(1)

settings.register_profile(
    "repeatable", derandomize=True, deadline=None, database=None, max_examples=25
)
settings.load_profile("repeatable")
