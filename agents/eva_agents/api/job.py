"""A training job: it builds and checks an agent, trains it in a run folder, and measures it."""

import shlex
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from gymnasium.envs.registration import load_env_creator

from eva_agents.api.start import Start
from eva_agents.core import hardware
from eva_agents.core.agent import Agent
from eva_agents.core.building import build, check_storable
from eva_agents.core.fingerprint import code_fingerprint
from eva_agents.core.recipe import Recipe
from eva_agents.core.regimes import regime_of
from eva_agents.core.spec import Spec
from eva_agents.runs import data
from eva_agents.runs.configs import Config, check_unchanged, settings
from eva_agents.runs.folder import Checkpoint, Run, open_run
from eva_agents.runs.loading import load
from eva_agents.runs.places import relative_to
from eva_agents.runs.storage import checksum
from eva_agents.runs.upgrades import load_weights
from eva_agents.training import unused
from eva_agents.training.checks import check_agent, check_boxes
from eva_agents.training.distributed import ProcessGroup
from eva_agents.training.learner import Learner
from eva_agents.training.reporter import Callback, Reporter
from eva_agents.training.splits import Splits
from eva_agents.training.summary import summarize
from eva_agents.training.trainer import Trainer
from eva_agents.training.validation import unseen_in
from eva_agents.training.workers import forked, usable_processes
from eva_gym.envs.core import core_of
from eva_gym.registration import VARIANTS, id_of, without_module


class Job:
    """A run with all settings decided. The constructor checks them, and writes nothing to disk."""

    def __init__(
        self,
        kind: str,
        agent: type[Agent] | Agent,
        config: Any,
        recipe: Any,
        splits: Splits,
        seed: int,
        device: torch.device,
        precision: str,
        group: ProcessGroup,
    ) -> None:
        self.kind, self.recipe, self.splits, self.seed = kind, recipe, splits, seed
        self.device, self.group = device, group
        self.ours = isinstance(recipe, Recipe)  # Other recipes name a trainer of their own.
        has_bfloat16 = self.ours or recipe.has_bfloat16
        if precision == "bfloat16" and not has_bfloat16:
            raise ValueError(f"{kind} trains in float32. Leave --precision out.")
        if group.world_size > 1 and not self.ours:
            raise ValueError(f"{kind} trains in one process. Start it without torchrun.")
        self.precision = hardware.choose_precision(precision, device) if has_bfloat16 else "float32"
        self.processes = group.world_size
        if self.ours and self.processes == 1 and splits.can_be_sharded:
            self.processes = usable_processes(recipe, device)
        self.envs = splits.training_envs(recipe, (group.rank, self.processes), device)

        spec = Spec.of(self.envs)
        unused.check_can_search(type(agent) if isinstance(agent, Agent) else agent, spec)
        self.agent = agent if isinstance(agent, Agent) else build(agent, spec, config, seed)
        if self.agent.spec != spec:
            raise ValueError(
                f"The agent was built for {self.agent.spec}, and the environment has {spec}."
            )
        check_storable(self.agent)
        self.agent.to(device).fixations = getattr(recipe, "fixations", "learned")
        self.agent.deterministic = getattr(recipe, "evaluation", None) != "sampled"
        if self.ours:
            check_boxes(self.agent, recipe, self.envs)
            check_agent(self.agent, recipe, self.envs.single_observation_space)
        self._notes: list[str] = []

    def check_nothing_is_ignored(self, start: Start, needs: dict[str, Any]) -> None:
        """Refuse settings that would have no effect. `needs` has the agent's own keywords."""
        if start.properties:
            self._notes.append(f"Preset: {start.preset}, for {regime_of(start.properties).value}.")
        if start.keywords:
            self._notes.append(_sizes_in_words(self.agent.spec))
        usual = VARIANTS.get(without_module(id_of(self.envs)), {})
        usual = usual | start.keywords | {name: value for name, value in needs.items() if value}
        unused.check_inputs_are_read(self.agent, self.recipe, self.envs, usual)
        if not self.ours:
            return
        unused.check_can_stop(self.agent, self.envs)
        written = [stage for stage in self.recipe.stages if stage not in start.recipe.stages]
        unused.check_stages(self.agent, self.recipe, self.envs, written)
        reason = unused.why_no_reinforce(self.agent, self.recipe)
        if reason is None or self._samples_stops:
            return
        if (
            core_of(self.envs).config.reward != usual.get("reward", "final")
            or self._reward_is_changed
        ):
            raise ValueError(
                f"{reason}, so the changed reward would be ignored. Train with the environment's "
                "own reward, or with a preset that uses REINFORCE, such as eva's compact."
            )
        if self.agent.spec.glimpses > 1:
            self._notes.append(f"{reason}, so the reward does not teach it where to look.")

    @property
    def _trainer(self) -> Any:
        return load_env_creator(self.recipe.trainer)

    @cached_property
    def _reward_is_changed(self) -> bool:
        return unused.reward_is_changed(self.envs)

    @cached_property
    def _samples_stops(self) -> bool:
        """Whether stops are sampled, because the labels cannot tell what stopping would pay."""
        core = core_of(self.envs)
        if not core.config.stop or self.agent.teaches_stop:
            return False
        return core.catalog.is_search or core.config.reward == "log_loss" or self._reward_is_changed

    def run(
        self,
        path: Path,
        preset: str | None,
        stored: Config | None,
        callbacks: Sequence[Callback],
        progress: bool,
    ) -> dict[str, Any]:
        """Train to the end, unless that is done already, and return the result."""
        config, reporter, test_envs = self._config(preset), Reporter(), None
        self.agent.provenance = None
        if stored:  # Keep the stored value, even if the default has changed.
            config["pictures"]["starts_at_center"] = stored["pictures"]["starts_at_center"]
        data.prepare_like(self.agent, config["pictures"])
        with ExitStack() as stack:
            if self.group.rank == 0:
                # Make these now, so that a problem with their images shows before training.
                validation_envs = self.splits.validation_envs(self.envs)
                test_envs = self.splits.test_envs(self.envs)
                if not self.ours and hasattr(self._trainer, "check"):
                    self._trainer.check(self.envs, validation_envs)
                met = {"train": self.envs, "val": validation_envs, "test": test_envs}
                config["data"] = data.fingerprints(**met)
                if stored:
                    _check_resumable(path, stored, config)
                opened = stack.enter_context(
                    open_run(path, relative_to(path, config), resume=bool(stored))
                )
                if not stored:
                    data.keep_digests(path, self.envs)
                reporter = Reporter(opened, validation_envs, callbacks, progress)
                reporter.validation_indices = unseen_in(validation_envs, self.envs, "validation")
                test_indices = unseen_in(test_envs, self.envs, "test")
                self._announce(opened, config, progress)
            run = reporter.run
            checkpoint, result = self.group.broadcast(
                (run.checkpoint, run.result) if run else (None, None)
            )
            if result is not None:
                finished = load(path, type(self.agent))
                load_weights(self.agent, finished.state_dict())
                self.agent.phase, self.agent.spec = finished.phase, finished.spec
                data.acquaint(self.agent, path, stored or config)
                return result
            # A pickled tensor would arrive on its sender's GPU.
            weights = {name: each.cpu() for name, each in self.agent.state_dict().items()}
            self.agent.load_state_dict(self.group.broadcast(weights))
            result = self._fit(reporter, checkpoint)
            if run:
                result = self._finish(run, result, reporter, test_envs, test_indices)
                data.acquaint(self.agent, path, config)
            return self.group.broadcast(result)

    def _config(self, preset: str | None) -> Config:
        return {
            "kind": self.kind,
            "preset": preset,
            "agent": self.agent.config and asdict(self.agent.config),
            "spec": asdict(self.agent.spec),
            **self.splits.record(self.envs),
            "pictures": data.pictures_record(
                self.agent.preparation, self.envs, self.splits.start_was_chosen
            ),
            "recipe": asdict(self.recipe),
            "seed": self.seed,
            "precision": self.precision,
            "test": bool(self.splits.test),
            "processes": self.processes,
            "hardware": hardware.describe(self.device),
            "code": code_fingerprint(type(self.agent)),
        }

    def _fit(self, reporter: Reporter, checkpoint: Checkpoint | None) -> dict[str, Any]:
        if checkpoint:
            load_weights(self.agent, checkpoint.weights)
        if not self.ours:
            arguments = self.agent, self.recipe, self.envs, reporter, self.seed
            precision = [self.precision] if self.recipe.has_bfloat16 else []
            return self._trainer(*arguments, *precision).fit(checkpoint)

        samples_stops = self._samples_stops

        def fit(group: ProcessGroup, envs: Any, reporter: Reporter) -> dict[str, Any]:
            learner = Learner(
                self.agent, self.recipe, self.device, self.precision, group, samples_stops
            )
            return Trainer(learner, envs, reporter, self.seed).fit(checkpoint)

        def help_out(group: ProcessGroup) -> None:
            shard = group.rank, group.world_size
            fit(group, self.splits.training_envs(self.recipe, shard, self.device), Reporter())

        if self.processes == self.group.world_size:
            return fit(self.group, self.envs, reporter)
        with forked(self.processes, help_out) as group:
            return fit(group, self.envs, reporter)

    def _announce(self, run: Run, config: Config, progress: bool) -> None:
        if run.result is not None:
            news = f"{run.path} is finished already."
        else:
            verb = "Resuming" if run.checkpoint else "Training"
            shared = f", {self.processes} processes" if self.processes > 1 else ""
            news = (
                f"{verb} {self.kind} on {config['env']['id']} in {run.path} "
                f"({self.device.type}, {self.precision}{shared})\n"
                f"Watch it with: tensorboard --logdir {shlex.quote(str(run.path))}"
            )
            if not run.checkpoint:
                run.log.hyperparameters(settings(config))
        if progress:
            note = getattr(core_of(self.envs).source, "note", "")
            print("\n".join([news, *self._notes, note]).strip(), file=sys.stderr)

    def _finish(
        self, run: Run, result: Any, reporter: Reporter, test_envs: Any, test_indices: Any
    ) -> dict[str, Any]:
        space, asked = self.envs.single_observation_space, Spec.of(self.envs).sensing
        if chosen := {k: x for k, x in self.agent.sensing.items() if x != asked[k]}:
            splits = replace(self.splits, keywords=self.splits.keywords | chosen)
            test_envs, result = splits.test_envs(self.envs), result | {"sensing": chosen}
            reporter.validation_envs = None if test_envs else splits.validation_envs(self.envs)
        indices = test_indices if test_envs else reporter.validation_indices
        summary = summarize(self.agent, test_envs or reporter.validation_envs, indices, space)
        accuracy = summary["accuracy_by_glimpse"][-1] if test_envs else None
        if accuracy is not None:
            run.log.scalars(result["episodes"], {"accuracy/test": accuracy})
        weights = self.agent.state_dict()
        result = {"test_accuracy": accuracy, **result, **summary, "checksum": checksum(weights)}
        run.finish(weights, self.agent.phase, result)
        return result


def _sizes_in_words(spec: Spec) -> str:
    assert spec.image_size
    text = "It works on pictures of {1}×{0} pixels".format(*spec.image_size)
    if spec.overview_shape:
        return text + ", with an overview of {1}×{0}.".format(*spec.overview_shape)
    return f"{text}, in {spec.glimpses} glimpses of {spec.retina}."


def _check_resumable(path: Path, stored: Config, config: Config) -> None:
    then, now = (
        {name: value for name, value in settings(each).items() if name not in data.SKETCHES}
        for each in (stored, config)
    )
    # Compare the environment's settings, then the data, then the rest. Each can change the next,
    # and the error should name the first cause.
    asked = [
        name
        for name in then | now
        if name.startswith(("env.", "pictures.")) and name != "env.classes"
    ]
    check_unchanged(path, *({name: each.get(name) for name in asked} for each in (then, now)))
    data.check_same_data(path, stored, config)
    check_unchanged(path, then, now)
