"""Workloads that know nothing of reins. `train.py NAME...` prints each one's cores and threads."""

import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SECONDS = 1.0


def cpu_time():
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def cores_of(work):
    start, used = time.perf_counter(), cpu_time()
    work()
    return (cpu_time() - used) / (time.perf_counter() - start)


def repeated(step):
    def work():
        end = time.perf_counter() + SECONDS
        while time.perf_counter() < end:
            step()

    step()
    return cores_of(work)


def torch_step():
    import torch
    from torch import nn

    model = nn.Sequential(nn.Linear(784, 1024), nn.ReLU(), nn.Linear(1024, 10))
    labels = torch.randint(10, (256,))

    def step(images):
        model.zero_grad()
        nn.functional.cross_entropy(model(images), labels).backward()
        with torch.no_grad():
            for weights in model.parameters():
                weights -= 0.01 * weights.grad

    return step


def pytorch():
    import torch

    step, images = torch_step(), torch.randn(256, 784)
    return {"cores": repeated(lambda: step(images)), "threads": torch.get_num_threads()}


def pytorch_thread():
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(pytorch).result()


def pytorch_loader():
    import torch

    class Augmented(torch.utils.data.Dataset):
        def __len__(self):
            return 256 * 16

        def __getitem__(self, index):
            return torch.randn(48, 784).sin().mean(0)

    step = torch_step()
    loader = torch.utils.data.DataLoader(
        Augmented(), batch_size=256, num_workers=2, multiprocessing_context="fork"
    )
    cores = cores_of(lambda: [step(images) for images in loader])
    return {"cores": cores, "threads": torch.get_num_threads()}


def numpy():
    import numpy as np
    from threadpoolctl import threadpool_info

    matrix = np.ones((512, 512))
    cores = repeated(lambda: matrix @ matrix)
    return {"cores": cores, "threads": max(pool["num_threads"] for pool in threadpool_info())}


def jax():
    import jax
    import jax.numpy as jnp

    slope = jax.jit(jax.grad(lambda w, x: jnp.tanh(jnp.tanh(x @ w) @ w).sum()))
    weights = jnp.ones((768, 768))
    cores = repeated(lambda: slope(weights, weights).block_until_ready())
    names = [file.read_text() for file in Path("/proc/self/task").glob("*/comm")]
    return {"cores": cores, "threads": sum("XLAEigen" in name for name in names)}


if __name__ == "__main__":
    print(json.dumps({name: globals()[name]() for name in sys.argv[1:]}))
