"""Writes the network that FineTune starts from.

Usage: python pretrain.py FASHION_MNIST_FOLDER OUTPUT.pt

Any network that you have trained in Python would do. This one learns five of the ten classes
from a few images. Then its first convolution is frozen, and it gets a new last layer for all ten.
"""

import gzip
import sys
from pathlib import Path

import torch
from torch import Tensor, nn

KNOWN_CLASSES = 5
IMAGES = 6400


def read_idx(path: Path, header_bytes: int) -> Tensor:
    return torch.frombuffer(bytearray(gzip.decompress(path.read_bytes())), dtype=torch.uint8, offset=header_bytes)


def main(folder: Path, output: Path) -> None:
    torch.manual_seed(1)
    labels = read_idx(folder / "train-labels-idx1-ubyte.gz", 8).long()
    known = labels < KNOWN_CLASSES
    images = read_idx(folder / "train-images-idx3-ubyte.gz", 16).view(-1, 1, 28, 28)[known][:IMAGES] / 255

    network = nn.Sequential(
        nn.Conv2d(1, 16, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2),
        nn.Conv2d(16, 32, 3), nn.BatchNorm2d(32), nn.ReLU(), nn.MaxPool2d(2),
        nn.Flatten(), nn.Linear(800, 128), nn.ReLU(), nn.Dropout(0.2), nn.Linear(128, KNOWN_CLASSES),
    )
    optimizer = torch.optim.Adam(network.parameters(), lr=0.003)
    for batch, classes in zip(images.split(64), labels[known][:IMAGES].split(64)):
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(batch), classes).backward()
        optimizer.step()

    network[0].requires_grad_(False)
    network[-1] = nn.Linear(128, 10)
    torch.jit.script(network).save(output)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
