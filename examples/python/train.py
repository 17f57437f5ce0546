"""Trains a PyTorch model on Fashion-MNIST, with every gradient averaged over the air."""

import gzip
import sys

import numpy as np
import torch

import airsum


def read_idx(name: str, header_bytes: int) -> torch.Tensor:
    with gzip.open(f"/usr/share/datasets/fashion-mnist/{name}-ubyte.gz") as file:
        return torch.tensor(np.frombuffer(file.read(), np.uint8, offset=header_bytes))


images, labels = read_idx("train-images-idx3", 16).view(-1, 784), read_idx("train-labels-idx1",
                                                                           8).long()
test_images, test_labels = read_idx("t10k-images-idx3",
                                    16).view(-1, 784), read_idx("t10k-labels-idx1", 8)

torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Linear(784, 64), torch.nn.ReLU(), torch.nn.Linear(64, 10))
weights = list(model.parameters())
optimizer = torch.optim.SGD(weights, lr=0.1, momentum=0.7)
link = airsum.Link(settings={"channel.snr_db": 20})
partitions = torch.randperm(len(images)).chunk(8)  # One for each device

for _ in range(int(sys.argv[1]) if len(sys.argv) > 1 else 300):
    rows = []
    for partition in partitions:
        batch = partition[torch.randint(len(partition), (64,))]
        loss = torch.nn.functional.cross_entropy(model(images[batch] / 255), labels[batch])
        rows.append(torch.cat([part.flatten() for part in torch.autograd.grad(loss, weights)]))
    mean = torch.from_numpy(link.aggregate(torch.stack(rows)))
    for weight, part in zip(weights, mean.split([weight.numel() for weight in weights])):
        weight.grad = part.view_as(weight)
    optimizer.step()

accuracy = (model(test_images / 255).argmax(1) == test_labels).float().mean()
print(f"Test accuracy {accuracy:.1%}; the last error was {link.last_round['nmse_db']:.1f} dB")
