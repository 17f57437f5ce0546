"""The tasks in libtorch, against PyTorch's own modules."""

import numpy as np
import pytest


@pytest.fixture
def image(airsum, rng):
    """Writes a CIFAR-10 directory of identical images, so that any batch is known."""
    pixels = rng.integers(256, size=3072, dtype=np.uint8)
    (airsum.working_directory / "data_batch_1.bin").write_bytes((b"\x03" + pixels.tobytes()) * 4)
    (airsum.working_directory / "test_batch.bin").write_bytes(b"\x09" + pixels.tobytes())
    return np.tile(pixels.reshape(1, 3, 32, 32) / np.float32(255), (2, 1, 1, 1))


def make_cnn(nn):
    layers = []
    for inputs, outputs in [(3, 16), (16, 32), (32, 64), (64, 128)]:
        layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)]
    return nn.Sequential(*layers[:-1], nn.Flatten(), nn.Linear(128 * 16, 10))


def make_resnet18(nn):
    def make_conv_norm(inputs, outputs, size, stride):
        return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False),
                             nn.BatchNorm2d(outputs, momentum=1))

    class Block(nn.Module):
        def __init__(self, inputs, outputs):
            super().__init__()
            self.path = nn.Sequential(make_conv_norm(inputs, outputs, 3, outputs // inputs),
                                      nn.ReLU(), make_conv_norm(outputs, outputs, 3, 1))
            self.skip = make_conv_norm(inputs, outputs, 1, 2) if outputs > inputs else nn.Identity()

        def forward(self, x):
            return (self.path(x) + self.skip(x)).relu()

    widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
    return nn.Sequential(make_conv_norm(3, 64, 3, 1), nn.ReLU(), *map(Block, widths, widths[1:]),
                         nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 10))


def make_batch_norm_network(nn):
    return nn.Sequential(nn.Conv2d(3, 4, 5), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten(),
                         nn.Linear(4 * 28 * 28, 10))


def get_running_statistics(network):
    return [buffer for kind in ("running_mean", "running_var")
            for name, buffer in network.named_buffers() if name.endswith(kind)]


def load_model(torch, network, run):
    vector = torch.from_numpy(np.load(run.directory / "model.npy"))
    tensors = [*network.parameters(), *get_running_statistics(network)]
    assert sum(tensor.numel() for tensor in tensors) == len(vector)
    torch.nn.utils.vector_to_parameters(vector, tensors)
    return vector.numpy().copy()


@pytest.mark.parametrize("name, make_network, decay", [("cnn", make_cnn, 0),
                                                       ("resnet18", make_resnet18, 1e-3),
                                                       ("torchscript", make_batch_norm_network, 0)])
def test_a_round_is_pytorchs_step_with_its_statistics(airsum, torch, image, name, make_network,
                                                      decay):
    torch.manual_seed(1)
    network = make_network(torch.nn)
    settings = {"task__name": name, "task__data": ".", "task__batch": 2, "task__dropout": 0,
                "devices": 2, "rounds": 1, "power__scheme": "ideal"}
    if name == "torchscript":
        torch.jit.script(network).save(str(airsum.working_directory / "net.pt"))
        network[1].momentum = 1
        settings["task__model"] = "net.pt"
    before = load_model(torch, network, airsum("run", **settings, optimizer__rate=1e-30))
    inputs = torch.from_numpy(image)
    torch.nn.functional.cross_entropy(network(inputs), torch.tensor([3, 3])).backward()
    gradient = torch.cat([(p.grad + decay * p.data).ravel() for p in network.parameters()]).numpy()
    batch = np.concatenate([[],
                            *(buffer.numpy().copy() for buffer in get_running_statistics(network))])

    run = airsum("run", **settings, optimizer__rate=0.01)
    after = load_model(torch, network, run)
    step = (before - after)[:len(gradient)] / 0.01
    assert np.linalg.norm(step - gradient) < 0.01 * np.linalg.norm(gradient)
    np.testing.assert_allclose(after[len(gradient):], batch, rtol=1e-3, atol=1e-4)
    loss = torch.nn.functional.cross_entropy(network.eval()(inputs[:1]), torch.tensor([9]))
    assert run.read_column("loss")[0] == pytest.approx(loss.item(), rel=1e-3)


def test_resnet18_is_aggregated_over_the_air(airsum, torch, image):
    run = airsum("run", task__name="resnet18", task__data=".", task__batch=2, devices=2, rounds=1,
                 channel__snr_db=20, channel__fading="none")
    model = np.load(run.directory / "model.npy")
    assert len(model) == 11_173_962 + 9600 and model[-4800:].min() > 0
    assert run.summary["nmse_db"] < run.summary["noise_limit_db"] + 2


def test_cnn_training_is_independent_of_the_thread_count(airsum, torch):
    one, two = (airsum("run", task__name="cnn", task__dropout=0.1, task__batch=16, devices=4,
                       rounds=40, task__evaluate_every=40, optimizer__name="adam", threads=threads,
                       channel__snr_db=20) for threads in (1, 2))
    assert one.summary["accuracy"] > 0.6
    assert len(np.load(one.directory / "model.npy")) == 108_682
    assert one.read_table() == two.read_table()


def test_a_model_that_does_not_fit_is_refused(airsum, torch, image):
    script = {"task__name": "torchscript", "task__data": ".", "devices": 1, "exit_code": 2}
    assert "requires the path of a TorchScript file" in airsum("run", **script).stderr
    assert "cannot use" in airsum("run", **script, task__model="test_batch.bin").stderr
    narrow = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(3072, 4))
    torch.jit.script(narrow).save(str(airsum.working_directory / "net.pt"))
    assert "has 10 classes" in airsum("run", **script, task__model="net.pt").stderr
    (airsum.working_directory / "exported.pt2").write_bytes(b"PK\x05\x06" + bytes(18))
    assert "no file of torch.export" in airsum("run", **script, task__model="exported.pt2").stderr
