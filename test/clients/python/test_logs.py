"""Logs recorded in Gymnasium itself, and what `lucidgym fit` makes of them."""

import json
import signal
import subprocess
import sys
from contextlib import closing

import gymnasium
import numpy as np
import pandas as pd
import pytest
from conftest import ROOT, running
from gymnasium.vector import AutoresetMode

import lucidgym

OBSERVATION = [f"obs_{i}" for i in range(4)]


def command(*arguments):
    done = subprocess.run(["node", ROOT / "dist/cli/main.js", *arguments, "--json"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def record(env, path, steps, seed=0):
    with lucidgym.RecordLog(env, path) as env:
        env.action_space.seed(seed)
        env.reset(seed=seed)
        for _ in range(steps):
            if any(env.step(env.action_space.sample())[2:4]):
                env.reset()
    return path


def gravity_of(explanation):
    return next(each["value"] for each in explanation["constants"] if each["name"] == "gravity")


def replayed_steps(path):
    """Takes each logged CartPole step again in Gymnasium, and returns how many there are."""
    env = gymnasium.make("CartPole-v1").unwrapped
    steps = 0
    for _, rows in pd.read_csv(path).groupby("episode"):
        observations = rows[OBSERVATION].to_numpy()
        assert np.abs(observations[0]).max() <= 0.05
        assert rows.iloc[-1][["action", "reward", "terminated", "truncated"]].isna().all()
        for t, row in enumerate(rows.iloc[:-1].itertuples()):
            env.reset()
            env.state = observations[t]
            observation, reward, terminated, _, _ = env.step(int(row.action))
            np.testing.assert_allclose(observation, observations[t + 1], atol=1e-5)
            assert (reward, terminated) == (row.reward, row.terminated)
            steps += 1
    return steps


def test_cartpole_gravity_comes_back_from_every_kind_of_file(tmp_path):
    env = gymnasium.make("CartPole-v1")
    env.unwrapped.gravity = 5.0
    log = record(env, tmp_path / "log.csv", 150)
    table = pd.read_csv(log)
    table.to_csv(tmp_path / "sheet.csv", sep=";", decimal=",", encoding="utf-8-sig", lineterminator="\r\n")
    table.convert_dtypes().astype({"episode": "category"}).to_parquet(tmp_path / "zstd.parquet", compression="zstd")
    models = set()
    for i, path in enumerate(sorted(tmp_path.iterdir())):
        assert gravity_of(command("fit", "CartPole-v1", "--data", path, "--out", tmp_path / f"{i}")) == pytest.approx(
            5, rel=0.01
        )
        models.add((tmp_path / f"{i}" / "model.json").read_text())
    assert len(models) == 1


def test_every_compression_of_parquet_gives_the_same_episodes(tmp_path):
    log = record(gymnasium.make("CartPole-v1"), tmp_path / "log.csv", 500)
    paths = [tmp_path / f"{codec}.parquet" for codec in ["none", "snappy", "gzip", "brotli", "lz4", "zstd"]]
    for path in paths:
        pd.read_csv(log).to_parquet(path, compression=path.stem)
    program = """
import { loadData } from "./dist/cli/data.js";
import cartPole from "./dist/envs/builtin/cartpole.js";
for (const path of process.argv.slice(1)) console.log(JSON.stringify((await loadData(path, cartPole)).episodes));
"""
    lines = subprocess.check_output(["node", "--input-type=module", "-e", program, log, *paths], cwd=ROOT).splitlines()
    assert lines == [lines[0]] * 7
    assert sum(len(episode["rewards"]) for episode in json.loads(lines[0])) == 500


def test_lander_gravity_comes_back_without_a_scene(tmp_path):
    log = record(gymnasium.make("LunarLander-v3", gravity=-8.0), tmp_path / "log.csv", 1000)
    fitted = command("fit", "LunarLander-v3", "--data", log, "--out", tmp_path / "model")
    assert gravity_of(fitted) == pytest.approx(8, rel=0.02)
    assert fitted["realSteps"] == 1000
    assert any("has no scene" in sentence for sentence in fitted["warnings"])
    assert not any("disagree with the declared task" in sentence for sentence in fitted["warnings"])


def test_an_environment_without_a_simulator_gets_a_dream(tmp_path):
    log = record(gymnasium.make("Pendulum-v1"), tmp_path / "log.csv", 300)
    description = {
        "id": "Swing",
        "dt": 0.05,
        "maxEpisodeSteps": 200,
        "variables": [{"name": "theta", "observedAs": "cos-sin"}, {"name": "omega", "of": "theta"}],
        "actionSpace": {"type": "box", "low": [-2], "high": [2]},
    }
    (tmp_path / "swing.json").write_text(json.dumps(description))
    command("fit", tmp_path / "swing.json", "--data", log, "--out", tmp_path / "model")

    real = gymnasium.make("Pendulum-v1")
    start, _ = real.reset(seed=9)
    with (
        running("dist/cli/main.js", "serve", "--port", "0", "--model", f"swing={tmp_path / 'model'}") as (url, _),
        closing(lucidgym.make("dream/swing", url=url)) as dream,
    ):
        dream.reset(options={"state": start})
        for action in np.float32([[1], [-2], [0.5]] * 3):
            np.testing.assert_allclose(dream.step(action)[0], real.step(action)[0], atol=1e-3)


def test_resets_in_mid_episode_and_by_a_wrapper_never_join_episodes(tmp_path):
    steps = 0
    with lucidgym.RecordLog(gymnasium.wrappers.Autoreset(gymnasium.make("CartPole-v1")), tmp_path / "log.csv") as env:
        for seed in range(3):
            env.reset(seed=seed)
            steps += sum(env.step(1)[1] for _ in range(25))
    assert replayed_steps(tmp_path / "log.csv") == steps < 75


@pytest.mark.parametrize(
    ("kind", "mode"), [*(("sync", mode) for mode in AutoresetMode), ("vector_entry_point", AutoresetMode.NEXT_STEP)]
)
def test_a_vector_environment_is_recorded_in_every_autoreset_mode(tmp_path, kind, mode):
    arguments = {"autoreset_mode": mode} if kind == "sync" else {}
    envs = gymnasium.make_vec("CartPole-v1", 3, kind, vector_kwargs=arguments, max_episode_steps=15)
    steps = 0
    with closing(lucidgym.RecordVectorLog(envs, tmp_path / "log.csv")) as envs:
        envs.action_space.seed(0)
        envs.reset(seed=0)
        for _ in range(60):
            _, rewards, terminated, truncated, _ = envs.step(envs.action_space.sample())
            steps += rewards.sum()
            if mode == AutoresetMode.DISABLED and (terminated | truncated).any():
                envs.reset(options={"reset_mask": terminated | truncated})
    assert replayed_steps(tmp_path / "log.csv") == steps


def test_a_log_is_never_overwritten(tmp_path):
    before = record(gymnasium.make("Blackjack-v1"), tmp_path / "log.csv", 3).read_text()
    assert before.startswith("episode,obs_0,obs_1,obs_2,action,")
    with pytest.raises(FileExistsError, match="never overwritten"):
        lucidgym.RecordLog(gymnasium.make("CartPole-v1"), tmp_path / "log.csv")
    assert (tmp_path / "log.csv").read_text() == before


def test_a_killed_program_leaves_every_step_it_took(tmp_path):
    program = f"""
import os, gymnasium, lucidgym
env = lucidgym.RecordLog(gymnasium.make("CartPole-v1"), {str(tmp_path / "log.csv")!r})
env.reset(seed=0)
for t in range(7):
    env.step(t % 2)
os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", program], cwd=ROOT / "clients/python").returncode == -signal.SIGKILL
    assert pd.read_csv(tmp_path / "log.csv")["action"].tolist() == [0, 1, 0, 1, 0, 1, 0]


def test_a_dream_with_a_late_input_starts_from_the_past_that_it_is_given(tmp_path):
    sent = np.random.default_rng(0).uniform(-1, 1, 400)
    seen = np.zeros(400)
    for step in range(2, 399):
        seen[step + 1] = 0.9 * seen[step] + 0.5 * sent[step - 2]
    rows = {"episode": 0, "obs_0": seen, "action_0": sent, "reward": 0, "terminated": 0, "truncated": 0}
    pd.DataFrame(rows).to_csv(tmp_path / "log.csv", index=False)
    description = {
        "id": "Late",
        "maxEpisodeSteps": 400,
        "variables": [{"name": "x"}],
        "actionSpace": {"type": "box", "low": [-1], "high": [1]},
    }
    (tmp_path / "late.json").write_text(json.dumps(description))
    command("fit", tmp_path / "late.json", "--data", tmp_path / "log.csv", "--out", tmp_path / "model")

    start = {"state": seen[50:51], "past_observations": seen[45:50, None], "past_actions": sent[45:50, None]}
    with (
        running("dist/cli/main.js", "serve", "--port", "0", "--model", f"late={tmp_path / 'model'}") as (url, _),
        closing(lucidgym.make("dream/late", url=url)) as dream,
        closing(lucidgym.make_vec("dream/late", 3, url=url)) as dreams,
    ):
        dream.reset(options=start)
        dreams.reset(options=start)
        np.testing.assert_allclose(dream.step(sent[50:51])[0], seen[51], atol=1e-4)
        np.testing.assert_allclose(dreams.step(np.zeros((3, 1)))[0], seen[51], atol=1e-4)
        with pytest.raises(lucidgym.InvalidRequest, match="pastActions is missing"):
            dream.reset(options={**start, "past_actions": None})
