import json

import pytest

import eva_agents
from eva_agents.cli import main
from eva_agents.runs.loading import SHIPPED
from eva_gym import evaluate
from support import ROOT


def test_the_shipped_agent_is_small_and_has_the_papers_sensing():
    assert sum(file.stat().st_size for file in (SHIPPED / "eva-cifar10").iterdir()) < 6e6
    spec = eva_agents.load("eva-cifar10").spec
    assert (spec.glimpses, spec.retina.sides, spec.overview) == (12, [8, 16], None)


def test_the_signs_agent_is_small_and_reads_a_real_scene(shared_data, capsys):
    assert sum(file.stat().st_size for file in (SHIPPED / "eva-signs").iterdir()) < 3e6
    main(["look", "eva-signs", str(shared_data / "gtsdb/00615.webp")])
    assert "00615.webp: 120" in capsys.readouterr().out


def test_the_shipped_agent_scores_what_the_docs_report(real_cifar):
    reported = json.loads((ROOT / "benchmarks/results/accuracy/long-seed0.json").read_bytes())
    rollouts = evaluate(eva_agents.load("eva-cifar10"), "EvaCIFAR10-v0", data_dir=real_cifar)
    assert rollouts.accuracy == pytest.approx(reported["test_accuracy"], abs=0.002)
