import csv
import json
import os
import runpy
import shutil
import statistics
from dataclasses import replace
from pathlib import Path

import pytest
import tyro

from eva_agents import Eva
from eva_agents.cli import compare, main, train
from eva_agents.comparison import output
from eva_agents.comparison.groups import grouped
from eva_agents.comparison.paths import name_without_paths
from eva_agents.comparison.plots import plots
from eva_agents.comparison.records import Record
from eva_agents.comparison.tables import table_rows, to_csv, to_latex, to_markdown
from eva_agents.core.registry import BUILT_IN
from support import QUICK, ROOT, TINY, preset_run, tiny_run

OWN = f"{ROOT}/train/custom_agent.py:GruAgent"
QUICKLY = ["--envs", "EvaTranslatedMNIST-v0", "--epochs", "1", "--flags=--glimpses 2"]


@pytest.fixture(autouse=True)
def without_plots(request, monkeypatch):
    if "plots" not in request.node.name:
        monkeypatch.setattr(output, "plots", lambda group: {})


def table():
    return list(csv.DictReader(Path("comparison/table.csv").read_text("utf-8").splitlines()))


def test_jobs_run_once_and_one_that_fails_stops_no_other(capsys):
    Path("flaky.py").write_text(
        "import pathlib\nfrom eva_agents import Eva\n"
        "class Flaky(Eva):\n"
        "    def initial_state(self, observation):\n"
        "        pathlib.Path('mended').read_text()\n"
        "        return super().initial_state(observation)\n"
    )
    command = ["compare", "--agents", "flaky.py:Flaky --no-gate", OWN, *QUICKLY]
    with pytest.raises(SystemExit, match=r"(?s)jobs failed.*Flaky --no-gate on .*mended"):
        main(command)
    assert [row["agent"] for row in table()] == ["custom_agent.py:GruAgent"]
    Path("mended").touch()
    capsys.readouterr()
    main(command)
    assert "Jobs to run: 1." in capsys.readouterr().err
    finished = table()
    assert all(float(row["mflop_per_image"]) * float(row["ms_per_image"]) for row in finished)
    (own_run,) = (
        path
        for path in Path("comparison/runs").glob("*/*")
        if "Flaky" not in path.name and path.is_dir()
    )
    main(["eval", str(own_run), "--agent", OWN])
    for shared in (*Path("comparison").glob("table.*"), *Path("comparison/records").glob("*/*")):
        assert str(ROOT) not in shared.read_text("utf-8")
    shutil.rmtree("comparison/runs")
    main(command)
    assert "Jobs to run" not in capsys.readouterr().err
    assert (table(), len(finished)) == (finished, 2)
    assert [row["outdated"] for row in finished] == ["", ""]

    with Path("flaky.py").open("a") as file:
        file.write("    # A comment changes nothing.\n")
    main(command)
    assert table() == finished
    with Path("flaky.py").open("a") as file:
        file.write("    reads_labels = False\n")
    capsys.readouterr()
    main(command)
    said = capsys.readouterr()
    assert "is outdated: the agent's code has changed" in said.err
    assert "--no-gate (outdated)" in said.out
    assert [bool(row["outdated"]) for row in table()] == ["Flaky" in r["agent"] for r in finished]
    assert not Path("comparison/runs").exists()


def test_a_record_is_outdated_by_a_changed_preset_and_by_an_earlier_release():
    record = Record.of_run(tiny_run().run_dir)
    assert record.checked_against(Eva, TINY, QUICK).outdated == ""
    changed = record.checked_against(Eva, TINY, replace(QUICK, lr=0.5))
    assert changed.outdated == "recipe.lr was 0.003 and is now 0.5"
    del record.config["code"]
    assert "an earlier release" in record.checked_against(Eva, TINY, QUICK).outdated


def test_rows_show_their_batch_sizes():
    runs = [tiny_run(str(n), recipe=replace(QUICK, batch_size=n)).run_dir for n in (6, 12)]
    groups = grouped([Record.of_run(run, run.name) for run in runs])
    shown = {row["Agent"]: row["Batch size"] for row in table_rows(groups[0], budget=48)}
    assert shown == {"6": 6, "12": 12}


def with_accuracies(record, name, accuracies):
    """One record for each seed, of an agent of its own."""
    return [
        replace(
            record,
            name=name,
            config=record.config | {"seed": seed, "kind": name},
            result=record.result | {"test_accuracy": accuracy},
        )
        for seed, accuracy in enumerate(accuracies)
    ]


def test_intervals_stay_within_what_an_accuracy_can_be():
    record = Record.of_run(tiny_run().run_dir)
    records = with_accuracies(record, "a", [0.8, 0.95]) + with_accuracies(record, "b", [0.5, 0.1])
    groups = grouped(records)
    for text in (to_markdown(groups, "b"), to_latex(groups, "b").replace("{-}", "-")):
        assert "87.50 (0.00 to 100.00)" in text and "57.50 (-100.00 to 100.00)" in text
    first = next(csv.DictReader(to_csv(groups).splitlines()))
    assert (first["accuracy_low"], first["accuracy_high"]) == ("0.0", "100.0")
    assert plots(groups[0])["accuracy"].axes[0].lines[0].get_xdata().tolist() == [0, 100]


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("eva --root /home/ann/pets/ --lr 0.1", "eva --root pets --lr 0.1"),
        ("eva '--root=/home/ann/my pets'", "eva '--root=my pets'"),
        (r"'C:\Users\ann\mine.py:Mine' --boxes '\\nas\lab\b.csv'", "mine.py:Mine --boxes b.csv"),
        ("train/mine.py:Mine --root 'data/my pets'", "train/mine.py:Mine --root 'data/my pets'"),
    ],
)
def test_a_name_keeps_only_the_last_part_of_an_absolute_path(name, shown):
    assert name_without_paths(name) == shown


def test_old_records_lose_their_absolute_paths_and_stay_apart():
    Record.of_run(tiny_run().run_dir).write(Path("record.json"))
    stored = json.loads(Path("record.json").read_bytes()) | {"name": "eva --root /home/ann/pets"}
    for owner in ("ann", "bob"):
        stored["config"]["env"]["masks"] = f"/home/{owner}/masks"
        Path(f"{owner}.json").write_text(json.dumps(stored))
    main(["compare", "ann.json", "bob.json", "--baseline", "eva --root /home/ann/pets"])
    assert [row["agent"] for row in table()] == ["eva --root pets"] * 2
    assert not any("home" in file.read_text("utf-8") for file in Path("comparison").glob("table.*"))


SBATCH = """#!/bin/bash
cp "$1" submitted.sh
export SLURM_JOB_ID=8 SLURM_ARRAY_JOB_ID=7
(for n in 0 1; do SLURM_ARRAY_TASK_ID=$n bash submitted.sh; done; touch ended) >/dev/null 2>&1 &
echo Submitted batch job 7
"""
SACCT = """#!/bin/bash
if [ -f ended ]; then printf 'JobID|State|NodeList\\n7_0|COMPLETED|a\\n7_1|COMPLETED|a'; fi
"""
SRUN = """#!/bin/bash
while [[ $1 == --* ]]; do case $1 in --output|--error) shift;; esac; shift; done
exec "$@"
"""


def test_jobs_go_through_submitit_to_an_imitation_of_slurm(monkeypatch):
    command = ["compare", "--agents", "ram", *QUICKLY, "--slurm", "--slurm.gpus", "1"]
    command += ["--seeds", "0", "1"]
    if not shutil.which("srun"):
        with pytest.raises(SystemExit, match="not on the PATH"):
            main(command)
    for name, text in {"sbatch": SBATCH, "srun": SRUN, "sacct": SACCT}.items():
        Path(name).write_text(text)
        Path(name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.cwd()}{os.pathsep}{os.environ['PATH']}")
    main(command)
    assert "#SBATCH --gres=gpu:1" in Path("submitted.sh").read_text()
    assert [(row["agent"], row["seeds"]) for row in table()] == [("ram", "0 1")]


def test_seeds_are_pooled_and_only_like_is_ranked_with_like_in_tables_and_plots():
    accuracies = [100 * tiny_run(f"s{n}", seed=n).result["val_accuracy"] for n in range(3)]
    tiny_run("short", epochs=1)
    tiny_run("grid", recipe=replace(QUICK, fixations="grid"))
    preset_run("dram", "dram", epochs=2)
    tiny_run("two", glimpses=2)
    preset_run("a2c", "a2c", epochs=2, options={"classifier": "grid"})
    main(["compare", "s0", "s1", "s2", "s2", "short", "grid", "dram", "two", "a2c"])
    rows = {(row["agent"], row["sensing"][0], "only" in row["sensing"]): row for row in table()}
    pooled = rows["eva (epochs=2)", "3", False]
    assert pooled["seeds"] == "0 1 2"
    assert float(pooled["accuracy_percent"]) == pytest.approx(statistics.mean(accuracies))
    assert float(pooled["accuracy_sd"]) == pytest.approx(statistics.stdev(accuracies))
    assert (rows["dram", "3", False]["rank"], rows["eva", "2", False]["rank"]) == ("", "1")
    assert rows["a2c", "3", True]["given_labels"] == "its classifier was"
    assert ("the classifier (eva --fixations grid)", "3", True) in rows
    text = Path("comparison/table.md").read_text("utf-8")
    assert (text.count("### "), text.count("(fewer)"), len(rows)) == (3, 1, 7)
    assert len(list(Path("comparison/plots").glob("*.png"))) == text.count("![") == 12
    assert Path("comparison/plots/group-1-accuracy.pdf").read_bytes().startswith(b"%PDF")


def seeds_of(name, accuracies):
    record = Record.of_run(Path("run"), name)
    config = record.config | {"kind": name}
    return [
        replace(record, config=config | {"seed": n}, result=record.result | {"val_accuracy": x})
        for n, x in accuracies.items()
    ]


def test_differences_from_a_baseline_are_paired_by_seed():
    tiny_run()
    records = seeds_of("eva", {0: 0.5, 1: 0.7, 2: 0.6, 3: 0.1}) + seeds_of("dram", {9: 0.5})
    records += seeds_of("ram", {2: 0.63, 1: 0.72, 0: 0.51})
    text = output.write(Path("comparison"), records, "eva")
    assert "| ram | 2.00 (-0.48 to 4.48) | 3 | 0.0742 | 0.0742 |" in text  # t(2) = 4.303
    assert {row["agent"]: row["pairs"] for row in table()} == {"ram": "3", "dram": "0", "eva": "0"}
    assert "ram & 2.00 ({-}0.48 to 4.48) & 3" in Path("comparison/table.tex").read_text("utf-8")
    with pytest.raises(ValueError, match=r"No agent is called 'EVA'.*'eva'"):
        output.write(Path("comparison"), records, "EVA")


def test_a_seed_from_before_an_option_existed_is_pooled_with_later_ones():
    old, new = (Record.of_run(tiny_run(f"s{n}", seed=n).run_dir) for n in range(2))
    del (
        old.config["recipe"]["ent_coef"],
        old.config["agent"]["map_side"],
        old.config["spec"]["start"],
    )
    del old.config["recipe"]["stages"][0]["phase"]
    old.config["env"] |= {"scales": 2, "augment": False}  # defaults, spelt out
    old.write(Path("old.json"))
    (group,) = grouped([Record.read(Path("old.json")), new])
    assert [len(row.records) for row in group.rows] == [2]


def test_names_stay_text():
    tiny_run()
    groups = grouped([Record.of_run(Path("run"), "=SUM(A1) | <b>_x_")])
    assert "'=SUM(A1)" in to_csv(groups)
    assert r"=SUM(A1) \| \<b\>\_x\_" in to_markdown(groups)
    groups = grouped([Record.of_run(Path("run"), r"[a] \input{b} 5% & $c_1$ --d")])
    escaped = r"{[}a{]} \textbackslash{}input\{b\} 5\% \& \$c\_1\$ {-}{-}d &"
    assert escaped in to_latex(groups)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Name agents"),
        (["--agents", "ram", "rem"], "Unknown agent 'rem'"),
        (["--agents", "ram --seed 3"], "--seeds"),
        (["--agents", "no.py:Agent"], "Cannot find"),
        (["--agents", "ram", "--out", "."], "in use"),
        (["--agents", "ram", "--baseline", "eva"], "Give --baseline one of: 'ram'"),
        (["thesis.tex"], "damaged"),
        (["nowhere"], "not a run folder"),
    ],
)
def test_bad_input_is_refused_before_any_job(arguments, message):
    Path("thesis.tex").touch()
    with pytest.raises(SystemExit, match=f"^error: .*{message}"):
        main(["compare", *arguments])
    assert [path.name for path in Path().iterdir()] == ["thesis.tex"]


@pytest.mark.parametrize("full", [False, True])
def test_the_published_protocol_is_made_of_valid_commands(monkeypatch, full):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    jobs = []

    def check(arguments):
        if arguments[0] == "train":
            train.parse(arguments[1:])
        else:
            jobs.extend(compare._jobs(tyro.cli(compare.Flags, args=arguments[1:])))

    monkeypatch.setattr("eva_agents.cli.main", check)
    Path("out").mkdir()
    Path("out/stopping.json").touch()
    for name, arguments in (
        ("comparison", (Path("runs"), Path("out"), full)),
        ("imagenette", (Path("images"), Path("runs"), Path("out"))),
    ):
        runpy.run_path(str(ROOT / f"benchmarks/{name}.py"))["main"](*arguments)
    on_other_tasks = {"detector", "eva-photo"}
    assert {job.arguments[0] for job in jobs} == set(BUILT_IN) - on_other_tasks
