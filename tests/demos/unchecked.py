"""Made-up steps show how a source is read, and no environment could replay them."""

from functools import partial

from torchgail.demos.loading import load_demonstrations

load_unchecked = partial(load_demonstrations, check=False)
