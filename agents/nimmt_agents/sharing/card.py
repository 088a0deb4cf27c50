"""A bundle's model card."""

import json
import re
from dataclasses import replace
from typing import Any

from nimmt_agents.evaluation.report import Sheet, escaped, sheets
from nimmt_agents.evaluation.results import Result
from nimmt_agents.evaluation.suite import SUITE, Scorecard
from nimmt_agents.networks import Training

_HOUSE_RULE = (
    "It plays the house rule {}. That is code, and so not included: get it from the author, and "
    "name it as the variant."
)


def model_card(
    name: str,
    config: dict[str, Any],
    training: Training,
    settings: dict[str, Any],
    outcome: Scorecard | Result | None,
    refusal: str,
) -> str:
    """Where there is no scorecard, `refusal` says why."""
    onnx, rules = config["weights"].endswith(".onnx"), training.rules
    header: dict[str, Any] = {
        "library_name": "nimmt-env",
        "pipeline_tag": "reinforcement-learning",
        "tags": ["reinforcement-learning", "6-nimmt", "card-game", *["onnx"] * onnx],
    }
    if isinstance(outcome, Result):
        outcome = replace(outcome, rules=replace(training, rules=outcome.rules).shared().rules)
    results = [sheet.markdown() for sheet in sheets(outcome or ())]
    if isinstance(outcome, Scorecard):
        header["model-index"] = [{"name": name, "results": [_result(outcome)]}]
        results += ["The margin is its bullheads a round minus the others' mean: lower is better."]
    else:
        reason = escaped(_private(refusal).partition(". ")[0])
        results += [f"It cannot play the whole of {SUITE}. {reason}."]
    repository = re.sub(r"[^\w.-]+", "-", name, flags=re.ASCII)
    parts = [
        "\n".join(["---", *(f"{key}: {json.dumps(each)}" for key, each in header.items()), "---"]),
        f"# {escaped(name)}",
        "An agent for the card game 6 nimmt!. Its files hold no code, and loading it runs none.",
        "## Use",
        f"It needs nimmt-env {config['versions']['nimmt-env']} or later, with its "
        f"{'extras `hub` and `onnx`' if onnx else 'extra `hub`'}. Put its owner on the Hub in "
        "place of `OWNER`, or give the path of this folder.",
        f'```python\nimport nimmt_env\n\nagent = nimmt_env.load_agent("hf://OWNER/{repository}")\n```',
        "## Rules",
        *[_HOUSE_RULE.format(escaped(rules.variant))] * rules.is_house_rule,
        _table(rules.to_dict() | _more_variants(training)),
        "## Training",
        *["These are its run's settings, with defaults that did not apply."] * bool(settings),
        _table(_history(training, settings) | config["options"]),
        "## Results",
        *results,
    ]
    return "\n\n".join(parts)


def _result(scorecard: Scorecard) -> dict[str, Any]:
    margin = f"{scorecard.margin:.2f} +/- {scorecard.margin_ci:.2f}"
    return {
        "task": {"type": "reinforcement-learning"},
        "dataset": {"name": scorecard.suite, "type": scorecard.suite},
        "metrics": [{"type": "margin", "name": "Margin (lower is better)", "value": margin}],
    }


def _more_variants(training: Training) -> dict[str, Any]:
    return {"other variants": training.variants} if training.variants else {}


def _history(training: Training, settings: dict[str, Any]) -> dict[str, Any]:
    """A run's own `steps` and `minutes` are its limits, which this agent may not have reached."""
    known = {key: getattr(training, key) for key in ("seed", "steps")}
    rest = {k: v for k, v in settings.items() if k not in (*known, "minutes") and v not in _UNSET}
    return {key: "not recorded" if each is None else each for key, each in known.items()} | rest


_UNSET: tuple[Any, ...] = None, {}, []


def _table(values: dict[str, Any]) -> str:
    rows = [[key, _shown(value)] for key, value in values.items()]
    return Sheet("", ["Setting", "Value"], rows, labels=2).markdown()


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{_shown(key)} = {_shown(each)}" for key, each in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(_shown, value))
    if isinstance(value, str):
        return "a program" if value.startswith("cmd:") else _private(value)
    return json.dumps(value)


def _private(text: str) -> str:
    """Without the folders of its author's paths."""
    return re.sub(r"(^|(?<=[='\"]))[^='\"]*[/\\]", "", text)
