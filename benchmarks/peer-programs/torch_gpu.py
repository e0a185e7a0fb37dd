"""PyTorch's float32 all-reduce between two processes on GPU 0. Prints "BYTES MICROSECONDS".

Usage: python3 torch_gpu.py nccl|gloo BYTES
"""

import os
import statistics
import sys
import tempfile
import time

import torch
import torch.distributed as dist

PROCESSES = 2
BATCHES = 3
CALLS = 3


def batch_micros(data: torch.Tensor) -> float:
    data.fill_(1)
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(CALLS):
        dist.all_reduce(data)
    torch.cuda.synchronize()
    seconds = time.perf_counter() - start
    if not bool((data == PROCESSES**CALLS).all()):
        raise RuntimeError("the sum is wrong")
    return seconds / CALLS * 1e6


def measure(rank: int, backend: str, folder: str, size: int) -> None:
    # A host of its own for each rank is the only way to make NCCL share a GPU. It then uses sockets.
    os.environ["NCCL_HOSTID"] = f"rank-{rank}"
    os.environ["NCCL_IB_DISABLE"] = "1"
    os.environ["NCCL_SOCKET_IFNAME"] = os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    meeting = "file://" + os.path.join(folder, "meeting")
    dist.init_process_group(backend, init_method=meeting, world_size=PROCESSES, rank=rank)
    data = torch.empty(size // 4, dtype=torch.float32, device="cuda:0")
    batch_micros(data)
    micros = statistics.median(batch_micros(data) for _ in range(BATCHES))
    if rank == 0:
        print(size, round(micros), flush=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as shared:
        torch.multiprocessing.spawn(measure, (sys.argv[1], shared, int(sys.argv[2])), PROCESSES)
