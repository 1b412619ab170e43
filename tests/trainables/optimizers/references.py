"""Muon and SOAP as one would write them down, for one matrix at a time, in double precision."""

import torch


class Adam:
    def __init__(self):
        self.m = self.v = self.t = 0

    def __call__(self, g):
        self.t += 1
        self.m = 0.95 * self.m + 0.05 * g
        self.v = 0.99 * self.v + 0.01 * g**2
        return self.m / (1 - 0.95**self.t) / ((self.v / (1 - 0.99**self.t)).sqrt() + 1e-8)


class Muon:
    def __init__(self):
        self.m, self.adam = 0, Adam()

    def __call__(self, g):
        if 1 in g.shape:
            return self.adam(g)
        self.m = 0.95 * self.m + 0.05 * g
        u, s, v = torch.linalg.svd(0.05 * g + 0.95 * self.m, full_matrices=False)
        s = s / s.norm()
        for _ in range(5):  # what Newton and Schulz's iteration does to each singular value
            s = 3.4445 * s - 4.775 * s**3 + 2.0315 * s**5
        return 0.2 * max(g.shape) ** 0.5 * u @ s.diag() @ v


def power_step(statistic, q):
    """The new basis, and the old number of each of its vectors."""
    if len(q) > 300:
        return q, torch.arange(len(q))
    a = statistic / statistic.trace() + 1e-5 * torch.eye(len(q))
    order = (q.T @ a @ q).diag().argsort(descending=True, stable=True)
    return torch.linalg.qr(a @ q[:, order]).Q, order


class Soap:
    """The first moment stays in the weights' own coordinates."""

    def __init__(self):
        self.m = self.v = self.left = self.right = self.t = 0

    def __call__(self, g):
        if self.t == 0:
            self.p, self.q = (torch.eye(n, dtype=g.dtype) for n in g.shape)
        self.t += 1
        self.m = 0.95 * self.m + 0.05 * g
        self.v = 0.99 * self.v + 0.01 * (self.p.T @ g @ self.q) ** 2
        m, v = self.p.T @ self.m @ self.q / (1 - 0.95**self.t), self.v / (1 - 0.99**self.t)
        direction = self.p @ (m / (v.sqrt() + 1e-8)) @ self.q.T
        self.left = 0.99 * self.left + 0.01 * g @ g.T
        self.right = 0.99 * self.right + 0.01 * g.T @ g
        if self.t % 20 == 1:
            self.p, rows = power_step(self.left, self.p)
            self.q, columns = power_step(self.right, self.q)
            self.v = self.v[rows][:, columns]
        return direction
