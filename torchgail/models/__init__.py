"""Torch modules: encoders, policies, rewards and regularisers."""
