"""Files saved by a release open in every later one. Each folder here is a format version.

Never write them again. The expected outputs come from the code that saved them.
"""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from tests.parts import builtin_demos, tiny_trainer
from tests.pictures import Spot
from torchgail import (
    InputError,
    NetworkPolicy,
    NetworkReward,
    load_demonstrations,
    load_policy,
    load_reward,
)

FOLDER = Path(__file__).parent
EXPECTED = {
    f"{file.parent.name}/{run}": expected
    for file in sorted(FOLDER.glob("*/expected.json"))
    for run, expected in json.loads(file.read_text()).items()
}
OBSERVATIONS = {"FrozenLake-v1": 4, "CartPole-v1": [0.1, -0.2, 0.03, 0.4]}


def outputs(folder, observation):
    found = load_policy(folder).probs([observation])[0].tolist()
    if Path(folder, "reward.npz").exists():
        reward = load_reward(folder)
        found += [
            reward.predict(observation, 1),
            reward.ending(*[reward.inputs([observation])] * 2)[0, 1].item(),
        ]
    return found


@pytest.mark.parametrize("run", EXPECTED)
def test_a_released_policy_and_reward_give_the_same_outputs(run):
    expected = EXPECTED[run]
    assert outputs(FOLDER / run, expected["observation"]) == pytest.approx(
        expected["outputs"], abs=1e-5
    )


@pytest.mark.parametrize("run", EXPECTED)
def test_a_released_run_folder_resumes_with_its_weights_and_curves(run, shell):
    version, name = run.split("/")
    shutil.copytree(FOLDER / version, ".", dirs_exist_ok=True)
    expected, curve = EXPECTED[run], shell.result(name)["curve"]
    Path(name, "result.json").unlink()
    assert "at iteration 3 of 3" in shell.ok(f"train resume={name}")
    assert outputs(name, expected["observation"]) == pytest.approx(expected["outputs"], abs=1e-5)
    shell.ok(f"train resume={name} iterations=6")
    assert shell.result(name)["curve"][:4] == curve
    assert [step for step, _ in shell.curves(name)["train/kl"]] == [1, 2, 3, 4, 5, 6]
    later = outputs(name, expected["observation"])
    assert later != pytest.approx(expected["outputs"], abs=1e-5)
    if "outputs_at_iteration_6" in expected:  # A finite run goes on as its own release would have.
        assert later == pytest.approx(expected["outputs_at_iteration_6"], abs=1e-3)
    assert "Return on" in shell.ok(f"evaluate {name} episodes=1")


@pytest.mark.parametrize(
    ("name", "env_id", "summary"),
    [("acrobot", "Acrobot-v1", (1, 74, -73)), ("blackjack", "Blackjack-v1", (30, 46, -8 / 30))],
)
def test_released_demonstrations_open_whole(name, env_id, summary):
    demos = load_demonstrations(FOLDER / "1" / f"{name}.npz", env_id)
    assert (demos.num_episodes, len(demos), demos.mean_return) == pytest.approx(summary)


def make_trainer(env_id, **options):
    if env_id == "FrozenLake-v1":
        return tiny_trainer(env_id, [1] * 16, policy="direct", reward="mlp", q="exact")
    modules = {
        "policy": lambda spaces: NetworkPolicy(spaces, hidden=[4]),
        "reward": lambda spaces: NetworkReward(spaces, hidden=[4]),
    }
    return tiny_trainer(env_id, builtin_demos(env_id, episodes=1), **modules, **options)


@pytest.mark.parametrize(
    ("env_id", "options"),
    [("FrozenLake-v1", {}), ("CartPole-v1", {}), ("CartPole-v1", {"sampling": None})],
)
def test_training_goes_on_in_python_from_a_checkpoint_of_version_1(env_id, options):
    trainer, observation, folder = (
        make_trainer(env_id, **options),
        OBSERVATIONS[env_id],
        FOLDER / "1" / env_id,
    )
    trainer.load_checkpoint(folder / "checkpoint.pt")
    found = [*trainer.policy.probs([observation])[0], trainer.reward.predict(observation, 1)]
    assert found == pytest.approx(json.loads((folder / "outputs.json").read_text()), abs=1e-6)
    assert outputs(folder, observation)[:-1] == pytest.approx(found)
    assert trainer.step().iteration == 4


def test_a_checkpoint_of_flattened_images_says_how_it_opens_in_python():
    demos, run = load_demonstrations(FOLDER / "3/spot.npz", Spot), FOLDER / "3/images"
    options = {"policy": {"hidden": [4]}, "reward": {"hidden": [4]}, "gamma": None}
    with pytest.raises(InputError, match="with images=False"):
        tiny_trainer(Spot, demos, **options).load_checkpoint(run / "checkpoint.pt")
    trainer, expected = tiny_trainer(Spot, demos, images=False, **options), EXPECTED["3/images"]
    trainer.load_checkpoint(run / "checkpoint.pt")
    probs = trainer.train(3).policy.probs([expected["observation"]])[0]
    assert probs == pytest.approx(expected["outputs_at_iteration_6"][:3], abs=1e-3)


def test_a_run_of_version_1_that_never_began_keeps_what_was_asked_for(shell):
    config = yaml.safe_load((FOLDER / "1/tuple/config.yaml").read_text())
    for name in ("policy", "reward", "regularizer", "q", "ascent"):
        config[name] = dict.fromkeys(config[name])
    config["sampling"] = {"steps": 32, "chains": 2, "memory": None}
    config["algo"] = {"_target_": "torchgail.PPG", "averaging": 0.5, "batch": None}
    shutil.copy(FOLDER / "1/blackjack.npz", ".")
    Path("run").mkdir()
    Path("run/config.yaml").write_text(yaml.safe_dump(config))
    shell.ok("train resume=run")
    taken = yaml.safe_load(Path("run/config.yaml").read_text())
    assert (taken["sampling"]["chains"], taken["algo"]["averaging"]) == (2, 0.5)


def test_repeating_a_sweep_of_version_1_finds_its_runs(shell):
    shutil.copytree(FOLDER / "1/network", "sweep/0")
    typed = (
        "log.pictures=false eval.final_episodes=2 eval.episodes=1 log.progress=false iterations=3 "
        "env=acrobot demos.path=acrobot.npz policy.hidden=[8] reward.hidden=[8] sampling.steps=64 "
        "sampling.chains=2 sampling.batched=false"
    )
    assert "already finished" in shell.ok(f"train -m {typed} hydra.sweep.dir=sweep")
