import pytest

from gntk_bench.devices import cgroup_room

JOB = "system.slice/slurmstepd.scope/job_7"


@pytest.mark.parametrize(
    ("groups", "files", "room"),
    [
        (
            f"0::/{JOB}/step_0/task_0",
            {
                f"{JOB}/step_0/task_0/memory.max": "max",
                f"{JOB}/memory.max": "4000",
                f"{JOB}/memory.stat": "anon 1000\nfile 2900",
                "system.slice/slurmstepd.scope/job_8/memory.max": "1",
            },
            [3000],
        ),
        (
            "5:cpu:/other\n4:memory:/slurm/job_7/step_0\n0::/",
            {
                "memory/slurm/job_7/memory.limit_in_bytes": "4000",
                "memory/slurm/job_7/memory.stat": "rss 0\ntotal_rss 500",
            },
            [3500],
        ),
        ("0::/", {"memory.max": "4000", "memory.stat": "anon 4100"}, [0]),  # a container's
        ("0::/", {}, []),
    ],
)
def test_a_limit_on_any_level_of_the_own_cgroup_counts(tmp_path, groups, files, room):
    named = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (named | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert list(cgroup_room(tmp_path)) == room
