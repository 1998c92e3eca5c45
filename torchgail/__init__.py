"""Globally convergent generative adversarial imitation learning."""

from pathlib import Path

# A checkout keeps conf/ and envs/ beside the package; an install has them inside it.
_root = Path(__file__).resolve().parent.parent
if (_root / "train.py").is_file() and (_root / "conf" / "config.yaml").is_file():
    __path__.append(str(_root))
