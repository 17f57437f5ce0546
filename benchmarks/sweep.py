"""Times a sweep against NumPy and a CNN round against PyTorch, in CPU time on one thread."""

import statistics
import time

import numpy as np

from timing import EXAMPLES, BenchmarkRunner, print_heading, run_benchmarks, print_row


def time_numpy_round(devices: int, features: int, batch: int) -> float:
    """CDA-F on the paper's regression, in single precision, for 20 trials at once."""
    trials, rounds = 20, 100
    rng = np.random.default_rng(0)
    sizes = np.arange(1, devices + 1) * 40_000 // (devices * (devices + 1) // 2)
    starts = (sizes.cumsum() - sizes)[:, None]
    x = rng.normal(size=(sizes.sum(), features)) * np.repeat(1 + np.arange(devices), sizes)[:, None]
    y = x @ np.arange(1, features + 1) + 0.1 * rng.normal(size=len(x))
    hessian, optimum = 2 * x.T @ x / len(x), np.linalg.lstsq(x, y, rcond=None)[0]
    rate = 1 / np.linalg.eigvalsh(hessian)[-1]
    x32, y32, w = x.astype("f4"), y.astype("f4"), np.zeros((trials, features), "f4")
    start = time.process_time()
    for _ in range(rounds):
        indices = starts + (rng.random((trials, devices, batch), "f4") * sizes[:, None]).astype(int)
        inputs = x32.take(indices, axis=0, mode="clip")
        errors = (inputs.reshape(trials, -1, features) @ w[:, :, None]).reshape(indices.shape)
        errors -= y32.take(indices, mode="clip")
        gradients = 2 / batch * np.einsum("tkb,tkbf->tkf", errors, inputs)
        powers = 10 * rng.exponential(size=(trials, devices)) / (gradients**2).mean(axis=2)
        noise = rng.normal(size=w.shape) / np.sqrt(2 * powers.min(axis=1, keepdims=True)) / devices
        w -= rate * (gradients.mean(axis=1) + noise)
        gaps = np.einsum("ti,ij,tj->t", w - optimum, hessian, w - optimum) / 2
    assert np.median(gaps) < 1e-2
    return (time.process_time() - start) / (trials * rounds)


def measure_sweeps(runner: BenchmarkRunner) -> bool:
    print_heading("Devices, features, batch", "airsum, us a round", "NumPy", "Ratio")
    ratios = []
    for devices, features, batch in ((40, 10, 100), (8, 10, 20), (100, 50, 100)):
        airsum_s = runner.measure_run("sweep", EXAMPLES / "paper" / "figure3.toml", settings=(
            f"threads=1 power.scheme=cda-f trials=100 devices={devices} "
            f"task.features={features} task.batch={batch}")).cpu_s / 100_000
        peer = time_numpy_round(devices, features, batch)
        ratios.append(peer / airsum_s)
        print_row(f"{devices}, {features}, {batch}", f"{1e6 * airsum_s:.1f}", f"{1e6 * peer:.1f}",
                  f"{ratios[-1]:.1f}")
    return ratios[0] >= 10


def time_torch_gradient() -> float:
    import torch
    from torch import nn

    layers: list[nn.Module] = []
    for inputs, outputs in ((1, 16), (16, 32), (32, 64), (64, 128)):
        layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU(True), nn.MaxPool2d(2)]
    network = nn.Sequential(*layers[:-1], nn.Flatten(), nn.Linear(1152, 10))
    layout = {"memory_format": torch.channels_last}
    network, images = network.to(**layout), torch.rand(64, 1, 28, 28).to(**layout)
    labels = torch.randint(10, (64,))
    times = []
    for _ in range(200):
        start = time.process_time()
        loss = nn.functional.cross_entropy(network(images), labels)
        torch.autograd.grad(loss, list(network.parameters()))
        times.append(time.process_time() - start)
    return statistics.median(times)


def measure_cnn_round(runner: BenchmarkRunner) -> bool:
    settings = "threads=1 task.name=cnn link=model task.evaluate_every=1000"
    short, long = (runner.measure_run("run", settings=f"{settings} rounds={rounds}").cpu_s
                   for rounds in (5, 65))
    airsum_s, peer = (long - short) / 60, 8 * time_torch_gradient()
    print(f"\nA CNN round of 8 devices: {1e3 * airsum_s:.0f} ms, "
          f"{airsum_s / peer:.2f} of its gradients")
    return airsum_s <= 1.1 * peer


if __name__ == "__main__":
    run_benchmarks(__doc__, measure_sweeps, measure_cnn_round)
