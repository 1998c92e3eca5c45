"""The loop, the trainers built on it, behaviour cloning and callbacks."""
