"""A sweep of the convolutional network beside the same network in PyTorch, on the processor.

pip install torch
python experiments/benchmarks/convolution.py
"""

from functools import partial

import numpy as np
import torch
from timing import gap_in_errors, header, row, side_by_side, swept
from torch import nn

import oodlearn as ood

OURS = ood.learners.ConvNetClassifier(n_iter_no_change=40)  # Both sides make every pass.


class TorchNetwork:
    def fit(self, X, y):
        self.classes_, positions = np.unique(y, return_inverse=True)
        self.mean, self.spread = X.mean(), X.std()
        self.network = nn.Sequential(
            nn.Conv2d(1, OURS.n_filters, OURS.kernel_size, padding="same"),
            nn.ReLU(),
            nn.MaxPool2d(OURS.pool_size),
            nn.Flatten(),
            nn.Linear(OURS.n_filters * (8 // OURS.pool_size) ** 2, len(self.classes_)),
        )
        images, labels = self.images(X), torch.as_tensor(positions)
        adam = torch.optim.Adam(self.network.parameters(), OURS.learning_rate_init, fused=True)
        for _ in range(OURS.max_iter):
            for batch in torch.randperm(len(y)).split(OURS.batch_size):
                adam.zero_grad()
                nn.functional.cross_entropy(self.network(images[batch]), labels[batch]).backward()
                adam.step()

    @torch.no_grad()
    def predict(self, X):
        return self.classes_[self.network(self.images(X)).argmax(1)]

    def images(self, X):
        return torch.tensor((X - self.mean) / self.spread, dtype=torch.float32).view(-1, 1, 8, 8)


def main():
    torch.set_num_threads(1)
    torch.manual_seed(0)
    task = ood.tasks.rotated_digits()
    runs = [partial(swept, task, each, m=[30, 100, 300]) for each in (OURS, TorchNetwork())]
    (own_time, own), (peer_time, other) = side_by_side(*runs, seconds=5, rounds=3)
    header("ms a trial", "PyTorch's", "Times faster", "Mean risks (gap in SE)")
    risks = f"{own.mean():.3f}, {other.mean():.3f} ({gap_in_errors(own, other):+.1f})"
    row(f"{own_time * 1e3:.0f}", f"{peer_time * 1e3:.0f}", f"{peer_time / own_time:.3g}", risks)


if __name__ == "__main__":
    main()
