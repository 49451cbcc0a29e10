"""Record where a policy means to look next, through `evaluate(traces=True)`."""

from typing import Any


class Forecasting:
    """A policy whose trace `next` is its `forecast`: a map of `side` × `side` probabilities."""

    def __init__(self, policy: Any, side: int) -> None:
        self._policy, self._side = policy, side

    def __getattr__(self, name: str) -> Any:
        return getattr(self._policy, name)

    def trace(self, state: Any) -> dict[str, Any]:
        return {"next": self._policy.forecast(state, self._side)}
