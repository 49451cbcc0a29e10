"""What `train` and `eval` print about whether the agent's glimpses helped."""

from typing import Any

from eva_gym.basics.tables import interval_text, markdown

WAYS = {
    "majority": "The commonest class",
    "overview": "The overview alone",
    "agent": "The agent",
    "swapped": "The agent, on another picture's scanpath",
}


def looking_in_words(found: dict[str, Any]) -> str:
    """Format the result of `looking_verdict` as a table and a conclusion."""
    rows = [
        {
            "Answers of": title,
            "Accuracy, %": f"{100 * found[way]['accuracy']:.1f}",
            "The agent's lead": _lead(found[way], "lead"),
            "Balanced accuracy, %": f"{100 * found[way]['balanced_accuracy']:.1f}",
            "Its lead there": _lead(found[way], "balanced_lead"),
        }
        for way, title in WAYS.items()
    ]
    method = "Leads are in points, with paired 95% intervals."
    return f"{markdown(rows)}\n\n{method}\n{_conclusion(found)}"


def _lead(entry: dict[str, Any], key: str) -> str | None:
    if key not in entry:
        return None
    low, high = entry[f"{key}_interval"]
    return interval_text((entry[key], low, high), places=1, unit=100)


def _conclusion(found: dict[str, Any]) -> str:
    over_majority, over_overview, over_swapped = (
        found[way]["balanced_lead_interval"] for way in ("majority", "overview", "swapped")
    )
    if over_majority[0] <= 0:
        return "The agent is not clearly better than always giving one answer. Add more pictures."
    if over_overview[1] < 0:
        return "Looking did harm: in balanced accuracy, the overview alone is better."
    if over_overview[0] <= 0:
        return "Looking did not clearly pay: the agent's lead over the overview may be chance."
    if over_swapped[0] <= 0:
        return "The glimpses helped, but another picture's scanpath serves about as well."
    return "Looking paid: the agent is ahead of the overview alone, and of blind glimpses."
