"""Trials that do no training, on a real Ray."""

import json
import subprocess
import sys

import pytest

PROGRAM = """
import json, os, pathlib, sys, time
from aerodet.platform.ray.cluster import ray_session

workers, count, folder = int(sys.argv[1]), int(sys.argv[2]), pathlib.Path(sys.argv[3])
with ray_session():
    import ray
    from aerodet.platform.ray.shape import Shape
    from aerodet.platform.ray.tune import run_trials

    def advance(number, rung, on_team):
        if number == 2:
            raise MemoryError("no room")
        if number == 3:
            os.kill(os.getpid(), 9)  # as the kernel ends a process that takes too much
        on_team(lambda team: (folder / f"{number} {rung} {team.rank}").touch())
        return [0.5, 0.1, 0, 0, 0.9][number]

    ends, shape = {}, Shape.fit(workers)._replace(teams=1)
    run_trials(count, shape, (1 / 3, 1), True, lambda number: None, advance, ends.__setitem__)

    def freed():
        groups = {group["state"] for group in ray.util.placement_group_table().values()}
        return groups == {"REMOVED"} and ray.available_resources().get("CPU") == ray.cluster_resources()["CPU"]

    deadline = time.monotonic() + 30
    while not freed() and time.monotonic() < deadline:
        time.sleep(0.2)
    (folder.parent / "answer").write_text(json.dumps([ends, freed()]))
"""


def run(workers, count, tmp_path):
    (folder := tmp_path / "rungs").mkdir()
    subprocess.run([sys.executable, "-c", PROGRAM, str(workers), str(count), folder], check=True, timeout=400)
    return sorted(path.name for path in folder.iterdir()), *json.loads((tmp_path / "answer").read_text())


def test_a_trial_that_runs_out_of_memory_fails_alone(tmp_path):
    rungs, ends, freed = run(1, 5, tmp_path)
    assert rungs == ["0 0 0", "0 1 0", "1 0 0", "4 0 0", "4 1 0"]
    assert (ends["0"], ends["1"], ends["2"], ends["4"]) == (None, None, "MemoryError: no room", None)
    assert "died" in ends["3"].lower()
    assert freed


@pytest.mark.long
def test_a_pruned_team_frees_its_resources(tmp_path):
    rungs, ends, freed = run(2, 2, tmp_path)
    assert rungs == ["0 0 0", "0 0 1", "0 1 0", "0 1 1", "1 0 0", "1 0 1"]
    assert ends == {"0": None, "1": None}
    assert freed
