"""Ranks under real launchers, and under each launcher's variables."""

import importlib.util
import itertools
import json
import subprocess
import sys

import pytest
from conftest import JOB, State, need


@pytest.fixture
def run_ranks(tmp_path):
    """Each rank writes to a file of its own, through a wrapper script that stays its parent."""

    def run(launcher, *policies):
        wrapper = '"$0" "$@" </dev/null >"$(mktemp rank-XXXXXX)"; true'
        command = [*launcher, "sh", "-c", wrapper, JOB, *policies]
        done = subprocess.run(
            [str(word) for word in command], cwd=tmp_path, stdin=subprocess.DEVNULL,
            capture_output=True, text=True, timeout=200, check=False,
        )  # fmt: skip
        assert done.returncode == 0, done.stdout + done.stderr
        return [State(json.loads(file.read_text())) for file in tmp_path.glob("rank-*")]

    return run


def own_gpu(rank):
    return rank["gpus"][rank["gpu"]]


def assert_apart(ranks):
    first, second = ranks
    assert not set(first["cpus"]) & set(second["cpus"])
    assert own_gpu(first) != own_gpu(second)
    assert all(rank["team"] == rank["threads"] == len(rank["cpus"]) for rank in ranks)


def torchrun(index, count=2):
    return {"LOCAL_RANK": str(index), "LOCAL_WORLD_SIZE": str(count)}


@pytest.mark.parametrize("habit", ["rank", "all_visible"])
def test_mpirun_that_binds_nothing(jobs, run_ranks, mpirun, stand_in, gnu_openmp, habit):
    stand_in("count=4")
    ranks = run_ranks([*mpirun, "-n", 2, "--bind-to", "none"], habit, "relaunch", "strict")
    assert_apart(ranks)
    assert [len(rank["gpus"]) for rank in ranks] == ([1, 1] if habit == "rank" else [4, 4])


def test_mpiruns_own_binding_is_kept(jobs, run_ranks, mpirun, stand_in, gnu_openmp):
    stand_in("count=4")
    binding = ["--use-hwthread-cpus", "--map-by", "hwthread", "--bind-to", "hwthread"]
    ranks = run_ranks([*mpirun, "-n", 2, *binding], "rank", "strict")
    assert_apart(ranks)
    assert all("as it was bound" in rank.line("rank", "CPUs")["actual"] for rank in ranks)


def test_torchrun(jobs, run_ranks, stand_in, gnu_openmp, tmp_path):
    need(importlib.util.find_spec("torch"), "PyTorch")
    stand_in("count=4")
    launcher = [sys.executable, "-m", "torch.distributed.run", "--log-dir", tmp_path]
    local = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    assert_apart(run_ranks([*launcher, *local, "--nproc-per-node=2", "--no-python"], "rank"))


@pytest.mark.parametrize(
    ("index", "others"),
    [
        ("MPI_LOCALRANKID", {"MPI_LOCALNRANKS": "2"}),
        ("MV2_COMM_WORLD_LOCAL_RANK", {"MV2_COMM_WORLD_LOCAL_SIZE": "2"}),
        ("SLURM_LOCALID", {"SLURM_STEP_TASKS_PER_NODE": "4(x2),2", "SLURM_NODEID": "2"}),
    ],
)
def test_other_launchers_by_their_variables(jobs, stand_in, openmp, index, others):
    stand_in("count=2")
    assert_apart([jobs.once("rank", **others, **{index: str(rank)}) for rank in range(2)])


def test_what_slurm_has_bound_is_left_alone(jobs, stand_in, cpus):
    stand_in("count=4")
    masks = f"{3 << 20:#x},{sum(1 << cpu for cpu in cpus):#x}"
    task = jobs.once(
        "rank", SLURM_LOCALID="1", SLURM_STEP_TASKS_PER_NODE="2", SLURM_CPUS_PER_TASK="2",
        SLURM_CPU_BIND_TYPE="mask_cpu:", SLURM_CPU_BIND_LIST=masks, SLURM_GPUS_PER_TASK="2",
        CUDA_VISIBLE_DEVICES="2,3",
    )  # fmt: skip
    assert (task["threads"], task["cpus"], task["gpus"], task["gpu"]) == (2, cpus, [2, 3], 0)


def test_gpus_that_slurm_has_granted_and_not_bound_are_divided(jobs, stand_in):
    stand_in("count=4")
    step = {
        "SLURM_STEP_TASKS_PER_NODE": "2", "SLURM_GPUS_PER_TASK": "1", "CUDA_VISIBLE_DEVICES": "2,3",
    }  # fmt: skip
    assert_apart([jobs.once("rank", SLURM_LOCALID=str(rank), **step) for rank in range(2)])


def test_a_launcher_that_inherited_an_index_is_still_the_launcher(jobs, cpus):
    launcher = ["taskset", "-c", cpus[0], "sh", "-c", 'LOCAL_WORLD_SIZE=2 "$@"; true', "sh"]
    rank = jobs.once("rank", before=launcher, LOCAL_RANK="0")
    assert "which 2 ranks share" in rank.line("rank", "CPUs")["actual"]


def test_torchruns_own_thread_count_is_not_taken_for_the_users(jobs, cpus):
    # Slurm's variables are the one way to give a rank two CPUs of its own on two CPUs.
    rank = {
        "SLURM_LOCALID": "0", "SLURM_STEP_TASKS_PER_NODE": "2", "SLURM_CPUS_PER_TASK": "2",
        "OMP_NUM_THREADS": "1",
    }  # fmt: skip
    assert jobs.once("rank", **rank)["threads"] == 1
    assert jobs.once("rank", **rank, TORCHELASTIC_RUN_ID="none")["threads"] == 2


@pytest.mark.parametrize(
    "order", list(itertools.permutations(["rank", "hard", "gpus=3,1", "share"]))
)
def test_the_order_of_policies_does_not_matter(jobs, stand_in, cpus, order):
    stand_in("count=4")
    rank = jobs.once(*order, "strict", **torchrun(1))
    assert (rank["cpus"], rank["gpus"], rank["threads"]) == ([cpus[1]], [1], 1)
    assert [lease["gpus"][0][-1] for lease in rank["leases"]] == ["1"]


def test_ranks_stay_inside_an_inherited_mask(jobs, stand_in):
    stand_in("count=4")
    mask = {"CUDA_VISIBLE_DEVICES": "3,2"}
    assert [jobs.once("rank", **torchrun(i), **mask)["gpus"] for i in range(2)] == [[3], [2]]
    seeing = jobs.once("all_visible", **torchrun(1), **mask)
    assert (seeing["gpus"], seeing["gpu"], seeing["variables"]["REINS_GPU"]) == ([3, 2], 1, "1")


@pytest.mark.parametrize("habit", ["rank", "all_visible"])
def test_ranks_that_choose_by_load_never_choose_alike(jobs, stand_in, habit):
    stand_in("count=4;gpu0.load=90;gpu2.load=80;gpu3.load=50")
    assert [own_gpu(jobs.once(habit, "gpus=auto:2", **torchrun(i))) for i in range(2)] == [1, 3]


def test_two_shared_jobs_of_two_ranks_take_four_gpus(jobs, stand_in):
    stand_in("count=4")
    ranks = [jobs.start("all_visible", "share", "gpus=auto", **torchrun(i % 2)) for i in range(4)]
    assert sorted(own_gpu(rank.first) for rank in ranks) == [0, 1, 2, 3]


@pytest.mark.parametrize("habit", ["rank", "all_visible"])
def test_a_child_keeps_the_ranks_part(jobs, stand_in, habit):
    stand_in("count=4")
    parent = jobs.start(habit, **torchrun(1))
    child = parent.ask(f"run {JOB} {habit} strict </dev/null")
    assert [child[key] for key in ("cpus", "gpus", "gpu", "threads")] == [
        parent.first[key] for key in ("cpus", "gpus", "gpu", "threads")
    ]


def test_a_launcher_inside_a_single_task_divides_it(jobs, stand_in):
    stand_in("count=4")
    task = jobs.start("rank", SLURM_LOCALID="0", SLURM_STEP_TASKS_PER_NODE="1")
    assert (task.first["threads"], len(task.first["gpus"])) == (2, 4)
    inner = f"run LOCAL_WORLD_SIZE=2 LOCAL_RANK=%d {JOB} rank </dev/null"
    assert_apart([task.ask(inner % rank) for rank in range(2)])


@pytest.mark.parametrize(
    ("mask", "gpus"), [({}, [0, 1]), ({"CUDA_VISIBLE_DEVICES": "0,1"}, [1, 0])]
)
def test_a_rank_runs_near_its_gpu(jobs, stand_in, unshare, cpus, mask, gpus):
    stand_in("count=2;gpu1.speed=2")
    # A made-up /sys/bus, in which each GPU lies next to the other's CPU.
    script = "mount -t tmpfs none /sys/bus; mkdir -p /sys/bus/pci/devices; cd /sys/bus/pci/devices"
    for address, cpu in (("0000:1a:00.0", cpus[1]), ("0000:26:00.0", cpus[0])):
        script += f"; mkdir {address}; echo {cpu} >{address}/local_cpulist"
    before = [*unshare("--mount"), "sh", "-ec", f'{script}; exec "$@"', "sh"]
    ranks = [jobs.once("rank", "strict", before=before, **torchrun(i), **mask) for i in range(2)]
    assert [(rank["gpus"], rank["cpus"]) for rank in ranks] == [([g], [cpus[1 - g]]) for g in gpus]


def test_too_many_ranks_are_a_shortfall(jobs, stand_in, cpus):
    stand_in("count=2")
    third = jobs.once("rank", **torchrun(2, 3))
    assert (third["cpus"], third["gpus"]) == ([cpus[0]], [0])
    assert third.line("rank", "CPUs")["outcome"] == "fell_short"
    assert third.line("rank", "GPU")["outcome"] == "fell_short"


def test_a_guest_is_bound_and_cannot_mask(jobs, stand_in, cpus):
    stand_in("count=2")
    masked = jobs.once("guest", "rank", **torchrun(1))
    assert (masked["cpus"], masked["variables"]) == ([cpus[1]], {})
    assert masked.line("GPUs", "visible")["outcome"] == "fell_short"
    assert own_gpu(masked) == 1
    assert own_gpu(jobs.once("guest", "rank", "gpus=auto", **torchrun(1))) == 1
    assert own_gpu(jobs.once("guest", "all_visible", "strict", **torchrun(1))) == 1


def test_the_end_of_limits_gives_the_node_back(jobs, cpus):
    ended = jobs.start("rank", "hard", **torchrun(0)).ask("end")
    assert (ended["cpus"], ended["variables"]) == (cpus, {})


def test_no_launcher_or_disabled_limits_divide_nothing(jobs, stand_in, cpus):
    stand_in("count=2")
    for state in (jobs.once("rank", "strict"), jobs.once("rank", REINS_DISABLE="1", **torchrun(1))):
        assert (state["cpus"], state["threads"], state["gpus"]) == (cpus, 2, [0, 1])


def test_a_rank_that_cannot_be_is_an_error(jobs):
    assert 'LOCAL_RANK="2" and LOCAL_WORLD_SIZE="2"' in jobs.once("rank", **torchrun(2))["error"]
