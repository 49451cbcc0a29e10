"""The flags of every command that opens a run."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import tyro

import eva_agents
from eva_agents.cli.option_flags import Eye, EyeFlags, given
from eva_agents.cli.own_agent import own_class


@dataclass(frozen=True)
class AgentFlags:
    run: Annotated[tyro.conf.Positional[str], tyro.conf.arg(metavar="RUN")]
    """A run folder, or the name of a shipped agent: eva-cifar10, eva-signs or eva-photo."""
    seed: int = 0
    """Decides the first fixations, and any sampling."""
    agent: str | None = None
    """The run's class, if it is your own: FILE.py:CLASS."""
    device: str = "auto"
    """A torch device. auto is cuda if there is one, else cpu."""
    eye: EyeFlags = field(default_factory=Eye)

    def load(self) -> Any:
        own = own_class(self.agent) if self.agent else None
        return eva_agents.load(self.run, own, device=self.device).with_eye(**given(self.eye))


@dataclass(frozen=True)
class RunFlags(AgentFlags):
    """With the places of the run's images."""

    data_dir: Path | None = None
    """Where data sets are kept; by default where the run found them."""
    root: Path | None = None
    """The folder of images; by default the one that the run was trained on."""
    boxes: Path | None = None
    """That folder's boxes, as CSV or COCO JSON; by default those that the run had."""
    labels: Path | None = None
    """That folder's table of labels; by default the one that the run had."""
    splits: str | None = None
    """Its split folders, as train=A,val=B,test=C, or none; by default as for the run."""
    search18: Path | None = None
    """COCO-Search18's fixation files, whose images are then COCO's test split."""

    def environment(self, agent: Any, split: str) -> Any:
        from eva_agents.runs.environment import PLACES, environment_of

        places = {name: getattr(self, name) for name in (*PLACES, "splits")}
        return environment_of(self.run, agent, split, **places)
