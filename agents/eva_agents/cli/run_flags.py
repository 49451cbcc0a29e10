"""The flags of every command that opens a run."""

from dataclasses import dataclass, field
from typing import Annotated, Any

import tyro

import eva_agents
from eva_agents.cli.folder_flags import FolderFlags, PictureFlags
from eva_agents.cli.option_flags import Eye, EyeFlags, given
from eva_agents.cli.own_agent import own_class
from eva_agents.cli.search_flags import SearchFlags


@dataclass(frozen=True)
class AgentFlags(PictureFlags):
    run: Annotated[tyro.conf.Positional[str], tyro.conf.arg(metavar="RUN")]
    """A run folder, or a shipped agent: eva-cifar10, eva-signs, eva-photo or eva-search."""
    seed: int = 0
    """The seed for the first fixations and for any sampling."""
    agent: str | None = None
    """Your own agent class, as FILE.py:CLASS, if the run was trained with one."""
    device: str = "auto"
    """The torch device. auto uses cuda if it is available, and otherwise cpu."""
    eye: EyeFlags = field(default_factory=Eye)

    def load(self) -> Any:
        own = own_class(self.agent) if self.agent else None
        agent = eva_agents.load(self.run, own, device=self.device).with_eye(**given(self.eye))
        agent.preparation = agent.preparation.changed(bit_depth=self.bit_depth, pages=self.pages)
        return agent


@dataclass(frozen=True)
class RunFlags(SearchFlags, FolderFlags, AgentFlags):
    """The flags for a run and its images. Omitted flags keep their values from training."""

    def environment(self, agent: Any, split: str | None) -> Any:
        """Make the run's environment. The split defaults to test, or to all for a new folder."""
        from eva_agents.runs.environment import environment_of

        return environment_of(
            self.run, agent, split, **self.folder_keywords(), **self.search_keywords()
        )

    def validation(self, agent: Any, scored: Any) -> Any:
        """Make the validation environment, to choose a path or threshold for use on `scored`."""
        from eva_agents.runs.environment import environment_of

        if scored.unwrapped.core.split != "all":
            return self.environment(agent, "val")
        folder = agent.provenance.folder
        if not (folder and folder.root and folder.root.is_dir()):
            raise ValueError(
                f"This needs validation images, but all of {self.root} is to be scored, and the "
                "run's own folder is not here. Give --split test to split the new folder."
            )
        return environment_of(self.run, agent, "val", data_dir=self.data_dir)


def split_in_words(envs: Any) -> str:
    """Return the word for the split in a phrase such as "500 test images"."""
    split = envs.unwrapped.core.split
    return "unseen" if split == "all" else split
