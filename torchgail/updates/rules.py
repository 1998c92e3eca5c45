"""The three rules on one state's simplex. Every tensor has shape [states, actions]."""

import torch
from torch import Tensor


def project_simplex(points: Tensor) -> Tensor:
    """Return the nearest probability vector to each row."""
    points = points - points.amax(-1, keepdim=True)  # Huge entries would round the sum away.
    ordered = points.sort(-1, descending=True).values
    ranks = torch.arange(1, points.shape[-1] + 1, device=points.device)
    threshold = ((ordered.cumsum(-1) - 1) / ranks).amax(-1, keepdim=True)
    return (points - threshold).clamp(min=0)


def projected_step(probs: Tensor, gradient: Tensor, step_size: float) -> Tensor:
    """Eq. 4: π' = Proj(π + η g), where g is the gradient of V."""
    return project_simplex(probs + step_size * gradient)


def frank_wolfe_step(probs: Tensor, gradient: Tensor, step_size: float) -> Tensor:
    """Eq. 5: π' = π + η (v − π), where v maximises ⟨v, g⟩ on the simplex.

    Tied actions share v. A state where all tie, such as an unvisited one, keeps its π.
    """
    is_best = gradient == gradient.amax(-1, keepdim=True)
    vertex = is_best.to(probs.dtype) / is_best.sum(-1, keepdim=True)
    return torch.where(is_best.all(-1, keepdim=True), probs, probs.lerp(vertex, step_size))


def mirror_step(log_probs: Tensor, q_values: Tensor, step_size: float, entropy: float) -> Tensor:
    """Eq. 7: π' ∝ π^(1 − ηλ) exp(η Q), where λ is `entropy`."""
    return ((1 - step_size * entropy) * log_probs + step_size * q_values).softmax(-1)
