"""Sources against the environment: what is repaired, what is refused and what is left alone."""

import gymnasium as gym
import numpy as np
import pytest

import torchgail
from tests.demos.played import (
    ENV_IDS,
    assert_same_steps,
    cut,
    expert_episodes,
    expert_of,
    outline,
    play,
    random_episodes,
    table,
    true_outline,
)
from torchgail import InputError, load_demonstrations, record_demonstrations
from torchgail.envs import Outcomes, TableEnv

pytestmark = pytest.mark.filterwarnings("ignore:.*already returned terminated")

MARKINGS = [
    ("episode",),
    ("done", "reward"),
    ("step", "terminated", "truncated"),
    ("next_obs", "done"),
    ("next_obs",),
    (),
]
SHIFTABLE = [x for x in ENV_IDS if x != "Blackjack-v1"]


def wrapped(env_id):
    """A wrapper may change anything, so nothing can be replayed."""
    return gym.Wrapper(gym.make(env_id))


def after_action(episodes):
    return [episode | {"obs": episode["next_obs"]} for episode in episodes]


@pytest.mark.parametrize("env_id", ENV_IDS)
@pytest.mark.parametrize("count", [1, 6])
@pytest.mark.parametrize("make", [gym.make, wrapped])
def test_an_aligned_source_is_never_altered(env_id, count, make):
    env = make(env_id)
    for episodes in (
        expert_episodes(env_id, count, 7 * count),
        random_episodes(env_id, count)[: 9 * ("Cliff" not in env_id)],
    ):
        for names in MARKINGS * bool(episodes):
            demos = load_demonstrations(table(episodes, *names), env)
            assert_same_steps(demos, episodes)
            if "terminated" in names:
                assert outline(demos) == true_outline(episodes)


@pytest.mark.parametrize("env_id", ENV_IDS)
@pytest.mark.parametrize("count", [1, 6])
@pytest.mark.parametrize("every", [2, 3, 20])
def test_a_subsampled_source_is_never_altered(tmp_path, env_id, count, every):
    sparse = [cut(x, slice(None, None, every)) for x in expert_episodes(env_id, count, 7 * count)]
    for names in (("episode", "step"), ("episode",), ("episode", "next_obs"), ()):
        assert_same_steps(load_demonstrations(table(sparse, *names), env_id), sparse)
    own = record_demonstrations(torchgail.builtin_expert(env_id), env_id, episodes=count)
    own.subsample(every).save(tmp_path / "own.npz")
    np.testing.assert_equal(
        vars(load_demonstrations(tmp_path / "own.npz", env_id)), vars(own.subsample(every))
    )


@pytest.mark.parametrize("env_id", ["CartPole-v1", "Acrobot-v1", "MountainCar-v0"])
@pytest.mark.parametrize("form", ["%.2f", "%.3f", "%.5f", "%.3g", "%.2e", "float16"])
def test_rounding_is_no_reason_to_refuse(env_id, form):
    episodes = expert_episodes(env_id, 3) + random_episodes(env_id, 2)
    steps = table(episodes, "step", "terminated", "truncated")
    rounded = steps["obs"].astype(form) if "%" not in form else np.char.mod(form, steps["obs"])
    demos = load_demonstrations(steps | {"obs": rounded.astype(float)}, env_id)
    assert outline(demos) == true_outline(episodes)


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_shuffled_steps_load_as_they_are(env_id):
    steps = table(expert_episodes(env_id, 6), "next_obs")
    steps = cut(steps, np.random.default_rng(0).permutation(len(steps["action"])))
    for names in (("obs", "action"), ("obs", "action", "next_obs")):
        demos = load_demonstrations({name: steps[name] for name in names}, env_id)
        assert_same_steps(demos, [steps])
        assert not demos.has_boundaries


@pytest.mark.parametrize("env_id", SHIFTABLE)
@pytest.mark.parametrize("count", [1, 6])
@pytest.mark.parametrize("names", [("episode",), ("done", "reward"), ("step", "done", "next_obs")])
def test_observations_stored_after_their_action_are_realigned(env_id, count, names, capsys):
    episodes = expert_episodes(env_id, count, 7 * count)
    demos = load_demonstrations(table(after_action(episodes), *names), env_id)
    assert_same_steps(demos, [cut(x, slice(1, None)) for x in episodes])
    assert "realigned" in capsys.readouterr().out
    if count > 1 and "done" in names:
        assert outline(demos) == true_outline(episodes, lost=1)
    if "reward" in names:
        assert demos.mean_return == pytest.approx(np.mean([x["reward"].sum() for x in episodes]))


@pytest.mark.parametrize("env_id", ["CartPole-v1", "MountainCar-v0", "Taxi-v4", "FrozenLake8x8-v1"])
def test_a_shifted_pair_of_tables_loses_only_each_first_action(env_id):
    episodes = expert_episodes(env_id, 4)
    steps = table(after_action(episodes))
    demos = load_demonstrations(steps["obs"], env_id, actions=steps["action"])
    assert_same_steps(demos, [cut(x, slice(1, None)) for x in episodes])


@pytest.mark.parametrize("env_id", ["CartPole-v1", "MountainCar-v0"])
def test_a_regression_finds_the_shift_where_nothing_can_be_replayed(env_id):
    episodes = expert_episodes(env_id, 1)
    demos = load_demonstrations(table(after_action(episodes), "done"), wrapped(env_id))
    assert_same_steps(demos, [cut(episodes[0], slice(1, None))])


@pytest.mark.parametrize("memory", [0.0, 0.9])
def test_an_expert_that_reacts_to_noise_does_not_look_shifted(env_with, memory):
    cue, rng = np.zeros((600, 2)), np.random.default_rng(0)
    for time in range(1, len(cue)):
        cue[time] = memory * cue[time - 1] + rng.normal(size=2)
    actions = np.digitize(cue[:, 0], [-0.5, 0.5]) - 1
    env = env_with(gym.spaces.Box(-20, 20, (2,), np.float64))
    assert len(load_demonstrations(cue, env, actions=actions)) == 600


def changed(env_id, **attributes):
    env = gym.make(env_id)
    vars(env.unwrapped).update(attributes)
    return env


OTHER_DYNAMICS = {
    "a smaller lake": (lambda: gym.make("FrozenLake-v1"), "FrozenLake8x8-v1"),
    "no slipping": (
        lambda: gym.make("FrozenLake-v1"),
        lambda: gym.make("FrozenLake-v1", is_slippery=False),
    ),
    "a smaller grid": (
        lambda: gym.make("torchgail/GridWorld-v0", size=5),
        "torchgail/GridWorld-v0",
    ),
    "rain": (lambda: gym.make("Taxi-v4", is_rainy=True), "Taxi-v4"),
    "another Garnet": (lambda: gym.make("torchgail/Garnet-v0", mdp_seed=1), "torchgail/Garnet-v0"),
    "a longer pole": (lambda: changed("CartPole-v1", length=0.6), "CartPole-v1"),
    "a stronger car": (lambda: changed("MountainCar-v0", force=0.0012), "MountainCar-v0"),
    "a heavier arm": (lambda: changed("Acrobot-v1", LINK_MASS_2=1.1), "Acrobot-v1"),
}


@pytest.mark.parametrize("case", OTHER_DYNAMICS)
@pytest.mark.parametrize("names", [("done",), ("episode", "step"), ("episode",), ("next_obs",)])
def test_steps_from_other_dynamics_are_refused_unless_meant(refusal, case, names):
    make, env = OTHER_DYNAMICS[case]
    episodes = play(source := make(), expert_of(source), 8)
    assert "impossible in this environment" in refusal(table(episodes, *names), env)
    assert_same_steps(load_demonstrations(table(episodes, *names), env, check=False), episodes)


def test_swapped_actions_and_one_foreign_episode_are_refused(refusal):
    steps = table(expert_episodes("MountainCar-v0", 2), "done")
    assert "impossible" in refusal(steps | {"action": 2 - steps["action"]}, "MountainCar-v0")
    other = changed("MountainCar-v0", force=0.002)
    mixed = expert_episodes("MountainCar-v0", 30) + play(other, expert_of(other), 1)
    assert "impossible" in refusal(table(mixed, "done"), "MountainCar-v0")


def test_one_dropped_row_is_forgiven():
    steps = table(expert_episodes("CartPole-v1", 2), "done")
    for row in range(1, 40):
        demos = load_demonstrations(cut(steps, np.arange(1000) != row), "CartPole-v1")
        assert outline(demos) == ["499C", "500C"]


def test_our_files_name_their_environment_and_a_trainer_replays_them(tmp_path, refusal, capsys):
    small = record_demonstrations(
        torchgail.builtin_expert("FrozenLake-v1"), "FrozenLake-v1", episodes=3
    )
    small.save(path := tmp_path / "lake.npz")
    assert "recorded in 'FrozenLake-v1'" in refusal(path, "FrozenLake8x8-v1")
    with pytest.raises(InputError, match="impossible"):
        torchgail.TRPOTrainer("FrozenLake8x8-v1", small)
    meant = load_demonstrations(path, "FrozenLake8x8-v1", check=False)
    assert torchgail.TRPOTrainer("FrozenLake8x8-v1", meant).train(1).iteration == 1

    moon = gym.make("LunarLander-v3", gravity=-2.0)
    load_demonstrations(record_demonstrations(lambda _: 0, moon, episodes=1), "LunarLander-v3")
    assert "recorded in 'LunarLander-v3(gravity=-2.0)'" in capsys.readouterr().out


def test_values_well_outside_the_box_are_refused(refusal, env_with, tmp_path):
    steps = table(random_episodes("CartPole-v1", 3), "done")
    degrees = steps | {"obs": steps["obs"] * [1, 1, 57.3, 57.3]}
    assert "feature 2 of `observations`" in refusal(degrees)
    assert "-0.4189 to 0.4189" in refusal(degrees, wrapped("CartPole-v1"))
    env = env_with(gym.spaces.Box(0, 1, (1,)))
    assert len(load_demonstrations([[0.5], [1.1]], env, actions=[0, 0])) == 2

    env.observe = lambda: np.float32([7])  # Its own recordings show that its Box is too tight.
    record_demonstrations(lambda _: 0, env, episodes=1).save(tmp_path / "own.npz")
    assert load_demonstrations(tmp_path / "own.npz", env).observations.max() == 7


@pytest.mark.parametrize("env_id", ["CartPole-v1", "FrozenLake-v1"])
@pytest.mark.parametrize(
    "names", [("step",), ("episode", "done"), ("done",), ("next_obs", "done"), ()]
)
def test_rows_past_a_termination_are_left_out(env_id, names):
    played = random_episodes(env_id, 8, extra=2)
    episodes = [cut(x, slice(x["terminated"].argmax() + 1)) for x in played]
    demos = load_demonstrations(table(played, *names), env_id)
    assert_same_steps(demos, episodes)
    assert outline(demos) == true_outline(episodes)


def test_repeated_flags_mark_rows_past_the_end_in_any_environment():
    played = random_episodes("CartPole-v1", 4, extra=2)
    demos = load_demonstrations(table(played, "episode", "done"), wrapped("CartPole-v1"))
    assert_same_steps(demos, [cut(x, slice(-2)) for x in played])


def vector_log(env_id, copies, steps, mode=gym.vector.AutoresetMode.NEXT_STEP, **options):
    """Returns a row for each step of each copy, and the pairs that were real steps."""
    envs = gym.make_vec(env_id, copies, "sync", {"autoreset_mode": mode}, **options)
    envs.action_space.seed(0)
    seen, was_done, rows, real = envs.reset(seed=0)[0], np.zeros(copies, bool), [], []
    for _ in range(steps):
        following, reward, terminated, truncated, _ = envs.step(
            action := envs.action_space.sample()
        )
        rows.append((seen, action, reward, following, terminated, truncated, np.arange(copies)))
        real.append(~was_done | (mode != gym.vector.AutoresetMode.NEXT_STEP))
        seen, was_done = following, terminated | truncated
    names = ("obs", "action", "reward", "next_obs", "terminated", "truncated", "env_id")
    log = dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))
    return log, {name: log[name].swapaxes(0, 1)[np.transpose(real)] for name in ("obs", "action")}


@pytest.mark.parametrize(
    ("env_id", "options"),
    [
        ("CartPole-v1", {}),
        ("CartPole-v1", {"max_episode_steps": 8}),
        ("FrozenLake-v1", {}),
        ("Taxi-v4", {"max_episode_steps": 30}),
        ("MountainCar-v0", {}),
        ("LunarLander-v3", {}),
    ],
)
@pytest.mark.parametrize(
    "mode", [gym.vector.AutoresetMode.NEXT_STEP, gym.vector.AutoresetMode.SAME_STEP]
)
@pytest.mark.parametrize("dropped", ["next_obs", "nothing"])
def test_the_log_of_a_vector_environment(env_id, options, mode, dropped):
    log, real = vector_log(env_id, 3, 450, mode, **options)
    rows = {k: v.reshape(-1, *v.shape[2:]) for k, v in log.items() if k != dropped}
    demos = load_demonstrations(rows, gym.make(env_id, **options))
    assert_same_steps(demos, [real])
    assert demos.terminations.sum() == log["terminated"].sum()


@pytest.mark.parametrize("env_id", ["CartPole-v1", "FrozenLake-v1", "LunarLander-v3"])
@pytest.mark.parametrize("is_late", [False, True])
def test_a_rollout_buffer_is_indexed_by_time_first(env_id, is_late):
    log, real = vector_log(env_id, 4, 400, gym.vector.AutoresetMode.SAME_STEP)
    log["terminated"][-1] = False
    dones = np.roll(log["terminated"], int(is_late), axis=0)
    demos = load_demonstrations(
        {"obs": log["obs"], "actions": log["action"], "dones": dones}, env_id
    )
    assert_same_steps(demos, [real])
    ends = log["terminated"].T | (np.arange(400) == 399)
    np.testing.assert_array_equal(demos.last_rows, np.flatnonzero(ends))


@pytest.mark.parametrize("make", [gym.make, wrapped])
@pytest.mark.parametrize("names", [("episode", "done"), ("step", "done")])
def test_rows_from_newest_to_oldest_are_refused(refusal, make, names):
    steps = cut(table(random_episodes("CartPole-v1", 3), *names), slice(None, None, -1))
    assert "Sort the rows" in refusal(steps, make("CartPole-v1"))


@pytest.mark.parametrize("env_id", ["CartPole-v1", "Acrobot-v1", "MountainCar-v0"])
@pytest.mark.parametrize("names", [("episode",), ("next_obs",), ()])
def test_the_environments_rule_finds_terminations_before_lengths_do(env_id, names):
    (whole,) = (random_episodes if "Cart" in env_id else expert_episodes)(env_id, 1)
    episodes = [
        x | {"episode": np.full(len(x["step"]), k)}
        for k, x in enumerate([whole, cut(whole, slice(9)), whole])
    ]
    assert outline(load_demonstrations(table(episodes, *names), env_id)) == true_outline(episodes)


def test_a_dropped_last_step_still_counts_as_a_termination():
    episodes = [cut(x, slice(-1)) for x in expert_episodes("Acrobot-v1", 6)]
    demos = load_demonstrations([(x["obs"], x["action"]) for x in episodes], "Acrobot-v1")
    assert demos.terminations.sum() == 6


def test_equally_long_episodes_reach_the_goal_of_a_users_table():
    targets = np.minimum(np.arange(4)[:, None, None] + np.arange(2)[:, None], 3)
    outcomes = Outcomes(np.ones((4, 2, 1)), targets, np.zeros((4, 2, 1)), targets == 3)
    demos = load_demonstrations([([0, 1, 2], [1, 1, 1])] * 3, TableEnv(outcomes, np.eye(4)[0]))
    assert outline(demos) == ["3T"] * 3


@pytest.mark.parametrize("numbers", [(1, 2, 3), (1, 2, 1), (1, 1, 1)])
@pytest.mark.parametrize("make", [gym.make, wrapped])
def test_an_abandoned_episode_is_cut_and_has_no_return(numbers, make):
    first, second, third = expert_episodes("MountainCar-v0", 3)
    episodes = [cut(first, slice(15)), second, third]
    episodes = [
        x | {"episode": np.full(len(x["step"]), k)} for x, k in zip(episodes, numbers, strict=True)
    ]
    demos = load_demonstrations(
        table(episodes, "episode", "step", "reward", "done"), make("MountainCar-v0")
    )
    assert outline(demos) == true_outline(episodes)
    assert demos.mean_return == (second["reward"].sum() + third["reward"].sum()) / 2


@pytest.mark.parametrize("env_id", ["MountainCar-v0", "Taxi-v4", "LunarLander-v3"])
@pytest.mark.parametrize("aligned", [1, 5])
def test_each_file_in_a_folder_gets_its_own_verdict(tmp_path, env_id, aligned):
    episodes = expert_episodes(env_id, 6)
    for number, episode in enumerate(episodes[:aligned] + after_action(episodes[aligned:])):
        np.savez(tmp_path / f"{number}.npz", **table([episode], "done"))
    truth = episodes[:aligned] + [cut(x, slice(1, None)) for x in episodes[aligned:]]
    assert_same_steps(load_demonstrations(tmp_path, env_id), truth)


def test_few_unflagged_steps_of_another_map_and_mixed_up_columns_are_refused(refusal):
    lake = gym.make("FrozenLake8x8-v1", is_slippery=False)
    assert "impossible" in refusal([([0, 4, 8, 9, 13, 14], [1, 1, 2, 1, 2, 2])], lake)
    steps = table(expert_episodes("CartPole-v1", 1))
    assert "impossible" in refusal(steps | {"obs": steps["obs"][:, [1, 0, 2, 3]]})


def test_shuffled_transitions_keep_their_terminations_and_have_no_returns(capsys):
    steps = table(expert_episodes("Acrobot-v1", 6), "next_obs", "reward", "done")
    steps = cut(steps, np.random.default_rng(0).permutation(len(steps["done"])))
    demos = load_demonstrations(steps, "Acrobot-v1")
    np.testing.assert_array_equal(demos.terminations, steps["done"])
    assert demos.mean_return is None
    assert "shuffled" in capsys.readouterr().out


@pytest.mark.parametrize("env_id", ["FrozenLake-v1", "Taxi-v4", "Blackjack-v1"])
def test_zeros_after_an_end_flag_are_padding(env_id):
    episodes = expert_episodes(env_id, 6)

    def padded(column):
        return np.pad(column, [(0, 120 - len(column))] + [(0, 0)] * (column.ndim - 1))

    stacks = {
        x: np.stack([padded(each[x]) for each in episodes]) for x in ("obs", "action", "done")
    }
    assert_same_steps(load_demonstrations(stacks, env_id), episodes)
