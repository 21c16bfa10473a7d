"""`(K + damping I)^-1 b`: by Cholesky while `K` is small, and by conjugate gradients without `K` beyond."""

from collections.abc import Callable

import torch
from torch import Tensor

from humor_audit.errors import DivergenceError
from humor_audit.influence.kernel import Kernel

Solver = Callable[[Tensor], Tensor]

MAX_DIRECT_ROWS = 6000
_PRECONDITIONER_RANK = 512
_TOLERANCE = 1e-3
_MAX_ITERATIONS = 200


def solver_for(kernel: Kernel, damping: float) -> Solver:
    return (
        cholesky(kernel, damping) if kernel.rows <= MAX_DIRECT_ROWS else conjugate_gradients(kernel, damping)
    )


def cholesky(kernel: Kernel, damping: float) -> Solver:
    matrix = kernel.matrix()
    matrix.diagonal().add_(damping)
    factor = torch.linalg.cholesky(matrix)
    return lambda right: torch.cholesky_solve(right, factor)


def conjugate_gradients(kernel: Kernel, damping: float) -> Solver:
    """All columns advance together, so that each pass over the index serves every query."""
    precondition = _nystrom_preconditioner(kernel, damping)

    def solve(right: Tensor) -> Tensor:
        solution, residual = torch.zeros_like(right), right.clone()
        direction = precondition(residual)
        energy = start = (residual * direction).sum(0)
        for _ in range(_MAX_ITERATIONS):
            # A column that has converged stays put, so that it does not depend on its companions.
            active = energy > _TOLERANCE**2 * start
            if not active.any():
                return solution
            product = kernel.times(direction).add_(direction, alpha=damping)
            step = torch.where(active, energy / (direction * product).sum(0), 0)
            solution.addcmul_(direction, step)
            residual.addcmul_(product, step, value=-1)
            smoothed = precondition(residual)
            energy, previous = (residual * smoothed).sum(0), energy
            direction = smoothed.addcmul_(direction, torch.where(active, energy / previous, 0))
        raise DivergenceError(f"The influence scores did not settle in {_MAX_ITERATIONS} iterations.")

    return solve


def _nystrom_preconditioner(kernel: Kernel, damping: float) -> Solver:
    """Flattens the largest eigenvalues of `K` (Frangella, Tropp and Udell 2023)."""
    shape = (kernel.rows, min(_PRECONDITIONER_RANK, kernel.rows // 2))
    probes = torch.randn(shape, generator=torch.Generator().manual_seed(0)).to(kernel.device)
    images = kernel.times(probes).double()
    core = probes.double().T @ images
    core.diagonal().add_(1e-6 * core.trace())
    root = torch.linalg.solve_triangular(
        torch.linalg.cholesky(core, upper=True), images, upper=True, left=False
    )
    values, rotation = torch.linalg.eigh(root.T @ root)
    values = values.clamp_min(1e-9 * values[-1])
    basis = (root @ (rotation / values.sqrt())).float()
    shrink = ((values[0] + damping) / (values + damping) - 1).float()[:, None]
    return lambda vectors: vectors + basis @ (shrink * (basis.T @ vectors))
