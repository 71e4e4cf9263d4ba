"""One rank of PyTorch's DistributedDataParallel on cifar10_cnn, with one thread. `ranks.py` starts them.

Usage: torch_ddp.py RANK RANKS GLOBAL_BATCH STEPS FOLDER. The ranks meet through a file in FOLDER, and then use Gloo on
the loopback interface. Rank 0 prints the median step of the faster memory layout as JSON.
"""

import json
import os
import statistics
import sys
import time

import torch
from torch import distributed, nn


def cifar10_cnn() -> nn.Module:
    layers: list[nn.Module] = []
    for inputs, filters in ((3, 32), (32, 64)):
        layers += [nn.Conv2d(inputs, filters, 3, padding=1), nn.ReLU(inplace=True)]
        layers += [nn.Conv2d(filters, filters, 3), nn.ReLU(inplace=True), nn.MaxPool2d(2), nn.Dropout(0.25)]
    head = [nn.Flatten(), nn.Linear(2304, 512), nn.ReLU(inplace=True), nn.Dropout(0.5), nn.Linear(512, 10)]
    return nn.Sequential(*layers, *head)


def step_seconds(rows: int, steps: int, layout: torch.memory_format) -> float:
    model = nn.parallel.DistributedDataParallel(cifar10_cnn().to(memory_format=layout), gradient_as_bucket_view=True)
    optimizer = torch.optim.RMSprop(model.parameters(), lr=1e-4, alpha=0.9)
    x = torch.rand(rows, 3, 32, 32).contiguous(memory_format=layout)
    y = torch.randint(10, (rows,))
    times = []
    for _ in range(2 + steps):
        start = time.perf_counter()
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()
        times.append(time.perf_counter() - start)
    return statistics.median(times[2:])


def main() -> None:
    rank, ranks, batch, steps = map(int, sys.argv[1:5])
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    distributed.init_process_group("gloo", init_method=f"file://{sys.argv[5]}/store", rank=rank, world_size=ranks)
    best = min(step_seconds(batch // ranks, steps, layout) for layout in (torch.channels_last, torch.contiguous_format))
    if rank == 0:
        print(json.dumps({"step_seconds": best, "version": torch.__version__}))
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
