import csv
import json
import os
import runpy
import shutil
import statistics
from dataclasses import asdict, replace
from pathlib import Path

import pytest
import tyro

import eva_agents
from data_sets import write_folder
from eva_agents import Eva
from eva_agents.cli import compare, main
from eva_agents.comparison import output
from eva_agents.comparison.groups import grouped
from eva_agents.comparison.outdated import checked
from eva_agents.comparison.paths import name_without_paths
from eva_agents.comparison.plots import plots
from eva_agents.comparison.records import Record
from eva_agents.comparison.tables import table_rows, to_csv, to_latex, to_markdown
from support import QUICK, ROOT, TINY, noise, preset_run, tiny_run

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
    now = {"agent": asdict(TINY), "recipe": asdict(QUICK), "data": record.config["data"]}
    assert checked(record, Eva, now).outdated == ""
    changed = checked(record, Eva, now | {"recipe": asdict(replace(QUICK, lr=0.5))})
    assert changed.outdated == "recipe.lr was 0.003 and is now 0.5"
    del record.config["code"]
    assert "an earlier release" in checked(record, Eva, now).outdated


def test_any_change_to_a_config_file_marks_the_old_result_in_every_table():
    def outdated_by(lines):
        Path("run.toml").write_text("\n".join(["epochs = 1", "scales = 1", *lines]))
        main(["compare", "--agents", "ram --config run.toml", "--envs", "EvaDigits-v0"])
        return table()[0]["outdated"]

    first = ["glimpses = 2", 'reward = "dense"', 'precision = "float32"']
    assert outdated_by(first) == ""
    for lines, reason in (
        (["glimpses = 3", *first[1:]], "spec.glimpses was 2 and is now 3"),
        (first[1:], "spec.glimpses was 2 and is now 6"),
        (first[:1], "env.reward was dense and is now None"),
        ([*first, "scotoma = 1.0"], "spec.scotoma was 0.0 and is now 1.0"),
        ([*first, "flip = true"], "pictures.flip was None and is now True"),
        ([*first, "test = false"], "scored on the test split"),
        ([*first, 'split = "train+val"'], "the train split was"),
        ([*first[:2], 'precision = "bfloat16"'], "precision was float32"),
    ):
        assert reason in outdated_by(lines)
        for file in ("table.md", "table.tex"):
            assert "run.toml (outdated)" in Path("comparison", file).read_text("utf-8")
    assert outdated_by(first) == ""


@pytest.mark.parametrize(
    "agent", ["dram", "resnet18", "eva --start center --stop", "a2c --env EvaDigitsEasy-v0"]
)
def test_a_run_that_has_just_ended_is_not_outdated(agent):
    agent, _, env = agent.partition(" --env ")
    flags = compare.Flags(agents=(agent,), envs=(env or "EvaTranslatedMNIST-v0",), epochs=1)
    (job,) = compare._jobs(flags)
    main(["train", *job.train_arguments])
    Record.of_run(job.folder).write(Path("record.json"))
    assert compare._kept(job, Path("record.json")).outdated == ""


def test_a_record_is_outdated_by_a_classifier_that_was_trained_again():
    tiny_run("answers")
    run = preset_run("reinforce", epochs=1, options={"classifier": "answers"})
    record = Record.of_run(run.run_dir)
    now = {"agent": record.config["agent"], "data": record.config["data"]}
    assert checked(record, type(run.agent), now).outdated == ""
    shutil.rmtree("answers")
    tiny_run("answers", seed=1)
    assert "its classifier has changed" in checked(record, type(run.agent), now).outdated


def rows_of(*records):
    return {row.name: list(row.by_seed) for group in grouped(records) for row in group.rows}


def variant(record, weights, **config):
    return replace(
        record, config=record.config | config, result=record.result | {"checksum": weights}
    )


def test_edited_code_makes_another_row_whatever_the_seed():
    record = Record.of_run(tiny_run().run_dir)
    before = variant(record, "a", code="11111111")
    for seed in (0, 1):
        after = replace(variant(record, "b", code="22222222", seed=seed), origin="after")
        expected = {"eva (code 11111111)": [0], "eva (code 22222222, from after)": [seed]}
        assert rows_of(before, after) == expected


def test_only_a_copy_of_a_run_is_left_out():
    record = Record.of_run(tiny_run().run_dir)
    runs = [variant(record, "a"), variant(record, "b", seed=1), variant(record, "c")]
    assert rows_of(*runs[:2], *runs[:2]) == {"eva": [0, 1]}
    assert rows_of(*runs, *runs) == {"eva (run 1)": [0, 1], "eva (run 2)": [0]}


def test_seeds_of_unrecorded_code_are_pooled_only_with_a_note_and_never_by_a_guess():
    record = Record.of_run(tiny_run().run_dir)
    runs = [variant(record, name, seed=seed, code=None) for seed, name in enumerate("ab")]
    assert "pool seeds by their settings alone" in to_markdown(grouped(runs))
    assert list(rows_of(*runs, variant(runs[0], "c")).values()) == [[0], [0], [1]]
    old = variant(record, "d", seed=2, versions={"eva-gym": "0.1.0"})
    del old.config["code"]
    assert "eva-gym 0.1.0, made the runs" in to_markdown(grouped([record, old]))
    assert len(rows_of(record, variant(record, "e", seed=1, code="22222222"), old)) == 3


def test_rewards_and_training_images_part_rows_and_not_tables():
    tiny_run("plain")
    tiny_run("dense", reward="dense", seed=1)
    tiny_run("more", **noise(30, seed=3))
    main(["compare", "plain", "dense", "more"])
    assert {(row["group"], row["agent"]) for row in table()} == {
        *(("A", "eva (reward=default)"), ("A", "eva (reward=dense)"), ("B", "eva"))
    }
    assert {row["table"] for row in table()} == {"EvaImages-v0: 12 validation images in 3 classes"}
    text = Path("comparison/table.md").read_text("utf-8")
    assert "| set 1, 24 images |" in text and "| set 2, 30 images |" in text


def test_a_row_with_an_impaired_eye_is_not_ranked_against_the_others():
    record = Record.of_run(tiny_run().run_dir)
    groups = grouped([record, variant(record, "b", spec=record.config["spec"] | {"blur": 2.0})])
    assert [group.letter for group in groups] == ["A", "B"]
    assert "saw less, through a scotoma or a blur: eva (group B)." in to_markdown(groups)


def test_one_glimpse_beside_a_small_overview_counts_unless_the_agent_never_reads_it():
    record = Record.of_run(tiny_run().run_dir)
    spec = record.config["spec"] | {"glimpses": 1, "overview": 10}
    groups = grouped(variant(record, kind, kind=kind, spec=spec) for kind in ("dram", "detector"))
    assert [row["Sensing"] for row in table_rows(groups)] == [
        "1 glimpse of 8×8 + 16×16, from a random start; an overview of 10×10",
        "The whole image at once, at 10×10",
    ]


def test_runs_with_and_without_boxes_share_a_table_unless_the_labels_differ():
    write_folder("pets", ["train", "val", "test"], count=4, suffix="bmp")
    files = sorted(Path("pets").glob("*/*/*"))
    boxes = [
        f"{file.relative_to('pets').as_posix()},2,2,12,12,{file.parent.name}" for file in files
    ]
    Path("boxes.csv").write_text("\n".join(["image,xmin,ymin,xmax,ymax,class", *boxes]))
    how = {"config": TINY, "recipe": QUICK, "epochs": 1, "progress": False, "root": "pets"}
    how |= {"image_size": 16, "fovea": 4, "glimpses": 2, "data_dir": "data"}
    guided = replace(QUICK, stages=(eva_agents.Stage(fixations="guided"),))

    def run(name, **changes):
        eva_agents.train("eva", "EvaImageFolder-v0", run_dir=name, **how | changes)
        Record.of_run(Path(name), name).write(Path(f"{name}.json"))
        return f"{name}.json"

    runs = [run("plain"), run("taught", boxes="boxes.csv", recipe=guided)]
    runs.append(run("larger", image_size=20))
    main(["compare", *runs])
    shown = [(row["group"], row["uses_boxes"], row["image_size"]) for row in table()]
    assert shown == [
        ("A", "no", "16×16 (pad)"),
        ("B", "yes", "16×16 (pad)"),
        ("C", "no", "20×20 (pad)"),
    ]
    text = Path("comparison/table.md").read_text("utf-8")
    assert text.startswith("## pets: 8 test images in 2 classes\n")
    assert "trained on boxes: taught (group B)." in text
    assert len({row["table"] for row in table()}) == 1 and "Training data" not in text

    first, second, *_ = sorted(Path("pets/test").iterdir())
    next(first.iterdir()).rename(second / "moved.bmp")
    main(["compare", runs[0], run("relabelled")])
    assert [row["table"][-7:] for row in table()] == ["(set 1)", "(set 2)"]


def test_rows_show_their_batch_sizes():
    runs = [tiny_run(str(n), recipe=replace(QUICK, batch_size=n)).run_dir for n in (6, 12)]
    groups = grouped([Record.of_run(run, run.name) for run in runs])
    shown = {row["Agent"]: row["Batch size"] for row in table_rows(groups)}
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
    main(["compare", "ann.json", "--baseline", "eva --root /home/ann/pets"])
    main(["compare", "ann.json", "bob.json"])
    first, second = (row["agent"] for row in table())
    assert first != second and first.startswith("eva --root pets (masks=masks")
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
    assert (text.count("| Agent |"), text.count("(fewer)"), len(rows)) == (1, 1, 7)
    assert "| 3 glimpses of 8×8 + 16×16, from a random start; an overview of 16×16 | no |" in text
    assert "These rows saw more, since they saw the whole image: dram (group A)." in text
    assert (
        "group A and C saw more through their glimpses: up to 384 pixels an image, against 256"
        in text
    )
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


def test_the_imagenette_benchmark_is_a_valid_command(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    jobs = []

    def check(arguments):
        jobs.extend(compare._jobs(tyro.cli(compare.Flags, args=arguments[1:])))

    monkeypatch.setattr("eva_agents.cli.main", check)
    script = runpy.run_path(str(ROOT / "benchmarks/imagenette.py"))
    script["main"](Path("images"), Path("runs"), Path("out"))
    assert len(jobs) == len(script["agents"]("resnet18"))
