"""Settings that keep the whole suite light and repeatable."""

import torch
from hypothesis import settings

from tests.shell import shell  # noqa: F401 (a fixture)

torch.set_num_threads(1)

settings.register_profile(
    "repeatable", derandomize=True, deadline=None, database=None, max_examples=25
)
settings.load_profile("repeatable")
