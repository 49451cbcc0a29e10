"""What `train` and `eval` print about whether an agent has learned."""

from collections.abc import Iterator
from typing import Any

from eva_agents.cli.looking_text import looking_in_words

MOST_CLASSES = 10  # up to this many classes, every recall is listed
LOWEST = 5  # with more classes, only this many of the lowest recalls are listed
MOST_ABSENT = 3  # at most this many classes without images are named
STARES = (
    "The agent has not learned where to look: it stares at one place, whatever the image shows. "
    "Train it for more epochs, with random fixations in the first, and then check it with eval "
    '--controls. The manual\'s page "My agent does not learn" shows how.'
)


def learning_in_words(result: dict[str, Any]) -> str:
    """Describe a result that has the entries of `learning_measures`."""
    if "search" in result:
        from eva_agents.analysis.search import search_table

        return "\n".join(
            [*[STARES] * bool(result.get("stares")), "", search_table(result["search"])]
        )
    by_class = [*_totals(result), *_recalls(result), *_faults(result)] if "recall" in result else []
    looking = [f"\n{looking_in_words(result['looking'])}"] if "looking" in result else []
    return "\n".join([*by_class, *[STARES] * bool(result.get("stares")), *looking])


def _totals(result: dict[str, Any]) -> Iterator[str]:
    counts = result["images_by_class"]
    commonest = max(counts, key=counts.get)
    yield f"Balanced accuracy: {result['balanced_accuracy']:.2%}"
    yield f"Majority baseline: {result['majority']:.2%}, from always answering {commonest!r}"
    if "auroc" not in result:
        return
    if result["auroc"] is not None:
        yield f"AUROC: {result['auroc']:.3f}, where guessing gives 0.5"
    elif all(counts.values()):
        yield "AUROC: none, since the agent gives no probabilities to rank the images by"
    else:
        yield "AUROC: none, since it needs images of both classes"


def _recalls(result: dict[str, Any]) -> Iterator[str]:
    recall, counts = result["recall"], result["images_by_class"]
    names = [name for name, count in counts.items() if count]
    if len(names) <= MOST_CLASSES:
        yield "Recall by class:"
    else:
        yield f"Recall of the {LOWEST} worst of {len(names):,} classes (eval --json has all):"
        names = sorted(names, key=recall.get)[:LOWEST]
    width = max(map(len, names))
    for name in names:
        right = round(recall[name] * counts[name])
        yield f"  {name:<{width}} {recall[name]:>7.2%} ({right:,} of {counts[name]:,})"
    if absent := [repr(name) for name, count in counts.items() if not count]:
        named = ", ".join(absent[:MOST_ABSENT])
        if len(absent) > MOST_ABSENT:
            named += f" and {len(absent) - MOST_ABSENT:,} more"
        yield f"Balanced accuracy leaves out the classes that have no images here: {named}."


def _faults(result: dict[str, Any]) -> Iterator[str]:
    unanswered, answer = result["unanswered"], result["only_answer"]
    if unanswered == 1:
        yield "The agent has not learned: it never gives an answer. Train it for more epochs."
    elif unanswered:
        yield f"The agent gives no answer in {unanswered:.2%} of episodes, which count as wrong."
    if answer is not None:
        habit = "whenever it answers, it says" if unanswered else "it always answers"
        yield (
            f"The agent has not learned to tell the classes apart: {habit} {answer!r}. "
            "Train it for more epochs, or on more images of the other classes."
        )


def objects_in_words(entry: dict[str, Any]) -> str:
    return (
        "On the {images:,} that have a box of their class: {accuracy:.2%} right, and a fixation "
        "hit such a box in {hit_rate:.2%}"
    ).format(**entry)
