"""The restart chain, and estimates of Q."""
