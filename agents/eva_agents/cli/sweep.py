"""`eva-gym sweep RUN --vary OPTION VALUES --out DIR`."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import tyro

from eva_agents.cli.new_file import FigureFormats, check_new_folder
from eva_agents.cli.run_flags import RunFlags, split_in_words
from eva_gym.basics.checks import amount, one_of
from eva_gym.basics.writing import write_all_new
from eva_gym.envs.config import EYE

MAX_VALUES = 100


@dataclass(frozen=True, kw_only=True)
class Flags(RunFlags):
    """Measure an agent's accuracy, glimpses and saccades as its vision is impaired step by step."""

    vary: Annotated[tuple[str, ...], tyro.conf.arg(metavar="OPTION VALUE [VALUE ...]")]
    """The option to vary and its values, as in scotoma 0 2 4 8.
    The options are scotoma, blur, saccade_noise and contrast.
    """
    out: Path = Path("sweep")
    """A new folder for the table and the curves."""
    split: Literal["val", "test", "all"] | None = None
    """The images to measure on. Use val while tuning.
    The default is test, or all if --root is a folder that the run was not trained on.
    """
    threshold: float = 0.9
    """The confidence at which the agent counts as having answered."""
    formats: FigureFormats = ("png",)


def main(arguments: Sequence[str]) -> None:
    flags = tyro.cli(Flags, args=arguments, prog="eva-gym sweep")
    option, values = _varied(flags.vary)
    amount("--threshold", flags.threshold, most=1)
    check_new_folder(flags.out)
    from eva_agents.analysis import sweep
    from eva_gym import evaluate
    from eva_gym.basics.figures import files_of

    agent = flags.load()
    if agent.spec.has_target and flags.threshold != Flags.threshold:
        raise ValueError("A search ends when the agent stops. Leave --threshold out.")
    threshold = None if agent.spec.has_target else flags.threshold
    patients = {value: agent.with_eye(**{option: value}) for value in values}
    for patient in patients.values():  # Refuse an impossible value before any work is done.
        if patient.image_size:
            patient.spec.retina.check_fits(patient.image_size)
    found = {}
    for value, patient in patients.items():
        envs = flags.environment(patient, flags.split)
        rollouts = evaluate(patient, envs, seed=flags.seed, deterministic=patient.deterministic)
        found[value] = sweep.behaviour(rollouts, threshold)
    text = (
        f"{sweep.to_markdown(option, found)}\n\n"
        f"On {len(rollouts.labels):,} {split_in_words(envs)} images, with 95% intervals over them."
    )
    if threshold is not None:
        text += (
            f" The threshold is a confidence of {threshold:g}, and a trial that never reaches it "
            "is a timeout."
        )
    files = {"table.md": f"{text}\n".encode(), "table.csv": sweep.to_csv(option, found).encode()}
    files |= files_of({"curves": sweep.curves(option, found)}, flags.formats)
    check_new_folder(flags.out)  # Another command may have taken it during the work.
    write_all_new({flags.out / name: content for name, content in files.items()})
    print(f"The table and the curves are in {flags.out}", file=sys.stderr)
    print(text)


def _varied(words: Sequence[str]) -> tuple[str, list[float]]:
    if not 1 < len(words) <= 1 + MAX_VALUES:
        raise ValueError(f"--vary takes an option and 1 to {MAX_VALUES} values: scotoma 0 2 4 8.")
    option = one_of("The option to vary", words[0].replace("-", "_"), EYE)
    try:
        return option, sorted(set(map(float, words[1:])))
    except ValueError:
        raise ValueError(
            f"The values of {option} must be numbers with spaces between them, as in 0 0.5 2, "
            f"not {' '.join(words[1:])!r}."
        ) from None
