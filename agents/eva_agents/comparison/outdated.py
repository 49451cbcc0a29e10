"""Check whether a job's command would still produce its record."""

from dataclasses import asdict, replace
from typing import Any

from eva_agents.comparison.paths import without_paths
from eva_agents.comparison.records import Record
from eva_agents.core.agent import Agent
from eva_agents.core.fingerprint import code_fingerprint
from eva_agents.core.hardware import choose_device
from eva_agents.core.recipe import Budget
from eva_agents.core.spec import Spec
from eva_agents.runs import data
from eva_agents.runs.configs import Config, differences
from eva_agents.runs.loading import read_result
from eva_agents.training.splits import Splits
from eva_gym.sources.preparation import Preparation

MOST_CHANGES = 3  # the most changes that a message names


def environment_now(
    agent: Any, env: str, keywords: dict[str, Any], augment: bool, test: bool
) -> Config:
    """Return what a run of this class would store about its environment today."""
    splits = Splits(env, agent.default_sensing | keywords, None, test)
    training = splits.training_envs(
        Budget(batch_size=1, augment=augment), (0, 1), choose_device("cpu")
    )
    test_envs = splits.test_envs(training)
    scored = {"test": test_envs} if test_envs else {"val": splits.validation_envs(training)}
    # Only files are prepared in a way that decides a result, and their source says how.
    pictures = data.pictures_record(Preparation("stretch"), training, splits.start_was_chosen)
    return {
        "env": splits.record(training)["env"],
        "spec": asdict(Spec.of(training)),
        "pictures": pictures,
        "data": data.fingerprints(train=training, **scored),
    }


def checked(record: Record, agent: type[Agent], now: Config, precision: str = "auto") -> Record:
    """Mark the record as outdated if its job would now be trained or scored in another way.

    `now` holds the sections of the config that the job would store today.
    """
    then, changes = record.config, []
    if "data" in now:
        changes += [f"the data has changed since ({x})" for x in data.data_changes(then, now)[:1]]
        if record.split not in now["data"]:
            changes.append(f"it was scored on the {record.split} split, and would not be now")
    else:
        changes.append("its environment cannot be made here, so it could not be checked")
    if "code" not in then:
        changes.append("an earlier release made it, and its code may have changed since")
    elif then["code"] != code_fingerprint(agent):
        changes.append("the agent's code has changed since")
    if record.classifier and record.classifier != _checksum(now["agent"].get("classifier")):
        changes.append("its classifier has changed since, or is gone")
    if precision not in ("auto", then["precision"]):
        changes.append(f"precision was {then['precision']} and is now {precision}")
    if "spec" in now:  # Training would choose these again.
        now = now | {"spec": now["spec"] | record.result.get("sensing", {})}
    today = replace(record, config=then | without_paths(now))
    changes += differences(_asked(record), _asked(today))
    return replace(record, outdated="; ".join(changes[:MOST_CHANGES]))


def _asked(record: Record) -> Config:
    """Return the settings, without those that identify the data or the classifier."""
    checked_apart = (*data.SKETCHES, "agent.classifier_record")
    return {key: value for key, value in record.settings.items() if key not in checked_apart}


def _checksum(run: str | None) -> str | None:
    try:
        return read_result(run).get("checksum") if run else None
    except (OSError, ValueError):
        return None
