"""Writes the tests' TorchScript files, and the values that PyTorch computes with them.

Usage: python make_fixtures.py ../resources/torchscript

A table is a text file with one row of numbers on each line.
"""

import copy
import sys
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path

import torch
from torch import Tensor, nn

RANKS = 2
BATCH = 4
STEPS_PER_EPOCH = 10
EPOCHS = 5
FEATURES = 6
CLASSES = 3

Optimizer = Callable[[Iterable[nn.Parameter]], torch.optim.Optimizer]
OPTIMIZERS: dict[str, Optimizer] = {
    "adam": lambda weights: torch.optim.Adam(weights, lr=0.01),
    "adamw": lambda weights: torch.optim.AdamW(weights, lr=0.01, betas=(0.8, 0.9), weight_decay=0.1),
    "nesterov": lambda weights: torch.optim.SGD(weights, lr=0.05, momentum=0.9, nesterov=True, weight_decay=0.01),
    "rmsprop": lambda weights: torch.optim.RMSprop(weights, lr=0.003, momentum=0.5),
    "adagrad": lambda weights: torch.optim.Adagrad(weights, lr=0.05),
}


class Recurrent(nn.Module):  # type: ignore[misc]
    """Has a frozen layer, a tied weight, and an LSTM, which keeps a second list of its weights."""

    def __init__(self) -> None:
        super().__init__()
        self.frozen = nn.Linear(2, 4).requires_grad_(False)
        self.lstm = nn.LSTM(4, 5, batch_first=True)
        self.first = nn.Linear(5, 5)
        self.second = nn.Linear(5, 5)
        self.second.weight = self.first.weight
        self.output = nn.Linear(5, CLASSES)

    def forward(self, rows: Tensor) -> Tensor:
        last = self.lstm(self.frozen(rows.view(-1, 3, 2)))[0][:, -1]
        scores: Tensor = self.output(self.second(self.first(last).tanh()).tanh())
        return scores


class Normalized(nn.Module):  # type: ignore[misc]
    """Has BatchNorm, dropout, and two buffers that never change, of which one is not finite."""

    scale: Tensor
    floor: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("scale", torch.linspace(0.7, 1.3, FEATURES))
        self.register_buffer("floor", torch.full((FEATURES,), -torch.inf))
        self.norm = nn.BatchNorm1d(FEATURES)
        self.layers = nn.Sequential(nn.Linear(FEATURES, 16), nn.ReLU(), nn.Dropout(0.25), nn.Linear(16, CLASSES))

    def forward(self, rows: Tensor) -> Tensor:
        scores: Tensor = self.layers(self.norm(torch.maximum(rows, self.floor)) * self.scale)
        return scores


class ReplacesItsBuffer(nn.Module):  # type: ignore[misc]
    mean: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(FEATURES))
        self.output = nn.Linear(FEATURES, CLASSES)

    def forward(self, rows: Tensor) -> Tensor:
        if self.training:
            self.mean = 0.9 * self.mean + 0.1 * rows.mean(0)
        scores: Tensor = self.output(rows - self.mean)
        return scores


def write_table(path: Path, table: Tensor) -> None:
    path.write_text("".join(" ".join(f"{value:.9g}" for value in row) + "\n" for row in table.tolist()))


def joined_batches(table: Tensor) -> Tensor:
    """Rank 0 has the first half of the rows, and rank 1 the second. A step takes a batch of each."""
    return table.view(RANKS, STEPS_PER_EPOCH, BATCH, -1).transpose(0, 1).flatten(1, 2)


def train(network: nn.Module, table: Tensor, name: str) -> nn.Module:
    network = copy.deepcopy(network)
    optimizer = OPTIMIZERS[name](network.parameters())
    for epoch in range(EPOCHS):
        for batch in joined_batches(table):
            optimizer.zero_grad()
            torch.autograd.backward(nn.functional.cross_entropy(network(batch[:, 1:]), batch[:, 0].long()))
            if name == "nesterov":
                nn.utils.clip_grad_norm_(network.parameters(), 0.2)
                optimizer.param_groups[0]["lr"] = 0.05 / (1 + epoch)
            if name == "adagrad":
                nn.utils.clip_grad_value_(network.parameters(), 0.02)
            optimizer.step()
    return network


def main(folder: Path) -> None:
    torch.manual_seed(1)
    rows = torch.randn(RANKS * STEPS_PER_EPOCH * BATCH, FEATURES)
    table = torch.cat([rows[:, -CLASSES:].argmax(1, keepdim=True), rows], 1)
    write_table(folder / "labels-and-rows.txt", table)

    recurrent = Recurrent()
    for name in OPTIMIZERS:
        write_table(folder / f"recurrent-after-{name}.txt", train(recurrent, table, name)(rows[:8]))

    dropout = nn.Sequential(nn.Linear(FEATURES, CLASSES), nn.Dropout(0.5))
    tied = nn.Sequential(nn.Linear(FEATURES, CLASSES), nn.Linear(CLASSES, FEATURES))
    tied[1].weight = nn.Parameter(tied[0].weight.t())
    lstm = nn.LSTM(FEATURES, 2, num_layers=2, dropout=0.3)
    max_norm = nn.Embedding(4, 2, max_norm=1.0)
    networks = {
        "recurrent": recurrent,
        "normalized": Normalized(),
        "regression": nn.Sequential(nn.Linear(FEATURES, 8), nn.Tanh(), nn.Linear(8, 1), nn.Flatten(0)).double(),
        "embedding": nn.Sequential(nn.Embedding(10, 4), nn.Flatten(), nn.Linear(8, CLASSES)),
        "all-frozen": nn.Linear(FEATURES, CLASSES).requires_grad_(False),
        "replaces-its-buffer": ReplacesItsBuffer(),
        "traced-dropout": torch.jit.trace_module(dropout.eval(), {"forward": rows}),
        "traced-batch-norm": torch.jit.trace_module(nn.BatchNorm1d(FEATURES).eval(), {"forward": rows}),
        "traced-lstm": torch.jit.trace_module(lstm.eval(), {"forward": rows}),
        "scripted-lstm": lstm,
        "tied-by-memory": tied,
        "max-norm": max_norm,
        "traced-max-norm": torch.jit.trace_module(max_norm, {"forward": torch.arange(4)}),
    }
    for name, network in networks.items():
        torch.jit.save(torch.jit.script(network), folder / f"{name}.pt", {"note.txt": "kept"})
        strip_debug_records(folder / f"{name}.pt")
    torch.save(dropout.state_dict(), folder / "state-dict.pt")


def strip_debug_records(path: Path) -> None:
    """They are most of a small file, and hold the paths of the machine that made it."""
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist() if not name.endswith(".debug_pkl")}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
