"""Seconds for one plain GAN step in PyTorch: the same networks, loss and optimiser as gan-step.R."""
import sys
import time

import torch
from torch import nn
from torch.nn.functional import softplus

columns, noise, width, batch, steps = map(int, sys.argv[1:])
torch.set_num_threads(1)
torch.set_flush_denormal(True)


def network(inputs, outputs):
    return nn.Sequential(
        nn.Linear(inputs, width), nn.LeakyReLU(0.2),
        nn.Linear(width, width), nn.LeakyReLU(0.2),
        nn.Linear(width, outputs),
    )


data = torch.randn(10000, columns)
g, d = network(noise, columns), network(columns, 1)
g_adam, d_adam = (
    torch.optim.Adam(n.parameters(), 2e-4, betas=(0.0, 0.99), fused=True) for n in (g, d)
)


def step():
    fake = g(torch.randn(batch, noise))
    scores = d(torch.cat([fake.detach(), data[torch.randint(len(data), (batch,))]]))
    d_adam.zero_grad()
    (softplus(scores[:batch]).mean() + softplus(-scores[batch:]).mean()).backward()
    d_adam.step()
    g_adam.zero_grad()
    softplus(-d(fake)).mean().backward(inputs=list(g.parameters()))
    g_adam.step()


for _ in range(20):
    step()
start = time.perf_counter()
for _ in range(steps):
    step()
print((time.perf_counter() - start) / steps)
