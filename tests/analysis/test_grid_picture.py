import gymnasium as gym
import numpy as np
import pytest
from matplotlib.image import imread

from torchgail.analysis.grid_picture import Behaviour, draw_grid, grid_of


@pytest.mark.parametrize(
    ("env_id", "kwargs", "state"),
    [
        ("FrozenLake8x8-v1", {"is_slippery": False}, 9),
        ("CliffWalking-v1", {}, 14),
        ("torchgail/GridWorld-v0", {"slip": 0}, 20),
    ],
)
def test_arrows_point_where_actions_lead(env_id, kwargs, state):
    env = gym.make(env_id, **kwargs).unwrapped
    grid = grid_of(env)
    for action, (across, down) in enumerate(grid.moves):
        env.reset(seed=0)
        env.s = env.state = state
        assert env.step(action)[0] == state + across + down * grid.letters.shape[1]


def test_other_environments_are_not_grids():
    assert grid_of(gym.make("Taxi-v4")) is None


def test_a_large_grid_makes_a_picture_of_the_usual_size(tmp_path):
    shapes = []
    for size in (5, 120):
        grid = grid_of(gym.make("torchgail/GridWorld-v0", size=size))
        pairs = np.random.default_rng(0).dirichlet(np.ones(size * size * 4 + 1))
        walker = Behaviour("walker", np.full((size * size, 4), 0.25), pairs)
        draw_grid(tmp_path / "grid.png", grid, [walker], pairs)
        shapes.append(imread(tmp_path / "grid.png").shape)
    assert shapes[0] == shapes[1]
