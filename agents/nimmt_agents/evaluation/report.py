"""Results as tables, for a terminal or in Markdown."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from nimmt_agents.evaluation import suite
from nimmt_agents.evaluation.comparison import Comparison
from nimmt_agents.evaluation.conditions import Conditions
from nimmt_agents.evaluation.results import Result, Tournament
from nimmt_agents.evaluation.standings import Ladder, Standing
from nimmt_agents.evaluation.wording import describe, field_name, relation, repetition
from nimmt_agents.populations.game import compositions
from nimmt_agents.populations.results import Population
from nimmt_env.plumbing import printable


@dataclass(frozen=True)
class Sheet:
    """A table whose first `labels` columns are text, and the others figures."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    notes: Sequence[str] = ()

    def __rich__(self) -> Group:
        title = Text(printable(self.title))
        table = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD, collapse_padding=True)
        for index, column in enumerate(self.columns):
            justify: Any = "left" if index < self.labels else "right"
            table.add_column(Text(column), justify=justify, overflow="fold")
        for row in self.rows:
            table.add_row(*(Text(printable(cell)) for cell in row))
        return Group(table, *(Text(printable(note), style="dim") for note in self.notes))

    def markdown(self) -> str:
        rule = ["---"] * self.labels + ["---:"] * (len(self.columns) - self.labels)
        rows = [[*map(escaped, row[: self.labels]), *row[self.labels :]] for row in self.rows]
        table = "\n".join(f"| {' | '.join(line)} |" for line in (self.columns, rule, *rows))
        parts = (
            self.title and f"### {escaped(self.title)}",
            table,
            " ".join(map(escaped, self.notes)),
        )
        return "\n\n".join(filter(None, parts))


def escaped(words: str) -> str:
    """For Markdown."""
    return re.sub(r"([\\`*_\[\]<>|&~$!#:@])", r"\\\1", printable(words))


def sheets(outcome: Any) -> list[Sheet]:
    """The tables of any outcome. That of an interrupted run may be a tuple of Results."""
    match outcome:
        case Result():
            return [_results([outcome])]
        case Tournament():
            return _tournament(outcome)
        case Comparison():
            return [_comparison(outcome)]
        case Ladder():
            return [_ladder(outcome)]
        case Population():
            return _population(outcome)
        case suite.Scorecard():
            return _scorecard(outcome)
    return [_results([result]) for result in outcome]


def figures(result: Result) -> list[str]:
    return [
        f"{result.bullheads:.2f} ± {result.bullheads_ci:.2f}",
        f"{result.margin:+.2f} ± {result.margin_ci:.2f}",
        f"{result.win_share:.1%} ± {result.win_share_ci:.1%}",
    ]


def _scored(result: Result) -> list[str]:
    return [*figures(result), f"{result.faults:,}"]


def _headings(result: Result) -> list[str]:
    wins = "Team's win rate" if result.rules.cooperative else "Win share"
    return ["Bullheads", "Margin", wins, "Faults"]


def _method(results: Sequence[Result]) -> list[str]:
    first, conditions = results[0], results[0].conditions or Conditions()
    games = f"{first.deals:,} deals from every seat"
    if not conditions.rotate:
        games = f"{first.deals * first.rules.players:,} games with a deal each"
    others = "the buffalo's" if first.rules.cooperative else "the others' mean"
    faults = sum(result.opponent_faults for result in results)
    retired = ", ".join(dict.fromkeys(name for result in results for name in result.retired))
    return [
        f"{describe(first.rules)}; {games}, seed {first.seed}{_treatment(conditions)}.",
        f"Bullheads are per round, the margin is own minus {others}, and ± is a 95% interval.",
        *[f"Faults at the other seats: {faults:,}."] * bool(faults),
        *[f"Retired, and played at random: {retired}."] * bool(retired),
        *repetition((each.distinct_games, each.deals * each.rules.players) for each in results),
    ]


def _treatment(conditions: Conditions) -> str:
    clock = f", {conditions.move_seconds:g} s a move" if conditions.move_seconds else ""
    return "; isolated" * conditions.isolate + clock


def _results(results: Sequence[Result]) -> Sheet:
    columns = ["Agent", relation(results[0].rules), *_headings(results[0])]
    rows = [[r.agent, field_name(r.opponents), *_scored(r)] for r in results]
    return Sheet("", columns, rows, 2, _method(results))


def _tournament(tournament: Tournament) -> list[Sheet]:
    ranking = tournament.ranking
    named = [[str(place), result.agent] for place, result in enumerate(ranking, 1)]
    overall = [[*name, *_scored(result)] for name, result in zip(named, ranking, strict=True)]
    grid = [
        [*name, *(f"{result.margin:+.2f}" for result in row)]
        for name, row in zip(named, tournament.matchups, strict=True)
    ]
    widest = max(result.margin_ci for row in tournament.matchups for result in row)
    title, places = f"Margin by field (each within ± {widest:.2f})", [place for place, _ in named]
    fields = "all fields" + " but the retired" * (len(ranking[0].opponents) < len(ranking))
    notes = _method([result for row in tournament.matchups for result in row])
    return [
        Sheet(f"Ranking, over {fields}", ["", "Agent", *_headings(ranking[0])], overall, 2),
        Sheet(title, ["", "Agent", *places], grid, 2, notes),
    ]


def _comparison(outcome: Comparison) -> Sheet:
    first, sides = outcome.a[0], {"A": outcome.a, "B": outcome.b}
    rows = [[side, r.agent, *_scored(r)] for side, results in sides.items() for r in results]
    verdict = "This does not tell them apart"
    if outcome.p_value < 0.05:
        verdict = f"{'A' if outcome.difference < 0 else 'B'} is better"
    p = "p < 0.0001" if outcome.p_value < 1e-4 else f"p = {outcome.p_value:.2g}"
    title = f"Margin of A minus B: {outcome.difference:+.2f} ± {outcome.difference_ci:.2f}, {p}."
    luck = "the deals" + ", and of which agents were given" * (len(rows) > 2)
    notes = [
        f"{relation(first.rules)} {field_name(first.opponents)}. The interval of the difference "
        f"covers the luck of {luck}.",
        *_method([*outcome.a, *outcome.b]),
    ]
    return Sheet(f"{title} {verdict}.", ["", "Agent", *_headings(first)], rows, 2, notes)


def _ladder(ladder: Ladder) -> Sheet:
    rows = [
        [
            "" if line.rating is None else str(place),
            line.agent,
            *_rated(line),
            f"{line.faults:,}",
            "" if line.seconds_per_move is None else f"{1000 * line.seconds_per_move:.3f}",
        ]
        for place, line in enumerate(ladder.standings, 1)
    ]
    seats = sorted({line.games for line in ladder.standings if line.games}) or [0]
    span = " to ".join(f"{each:,}" for each in dict.fromkeys([seats[0], seats[-1]]))
    retired = ", ".join(line.agent for line in ladder.standings if line.retired)
    swept = math.inf in ladder.ratings_ci.values()
    notes = [
        f"{describe(ladder.rules)}; {ladder.deals:,} games, {span} seats for each agent, "
        f"seed {ladder.seed}{_treatment(ladder.conditions)}.",
        "Ratings are Plackett-Luce: higher is better, and ± is a 95% bootstrap interval.",
        *["± inf: after a sweep, the games give the order but not the size of the lead."] * swept,
        *[f"Retired: {retired}."] * bool(retired),
        *repetition([(ladder.distinct_games, ladder.deals)]),
    ]
    columns = ["", "Agent", "Rating", "Margin", "Wins", "Faults", "ms a move"]
    return Sheet("", columns, rows, 2, notes)


def _rated(line: Standing) -> list[str]:
    if line.rating is None:
        return ["none", "", ""]
    rating = f"{line.rating:+.2f} ± {line.rating_ci:.2f}"
    return [rating, f"{line.margin:+.2f}", f"{line.win_share:.1%}"]


def _population(found: Population) -> list[Sheet]:
    def weight(value: float, bounds: Sequence[float]) -> str:
        return f"{value:.1%} ({bounds[0]:.0%} to {bounds[1]:.0%})"

    margins, widths = found.nash_margins, found.nash_margins_ci
    names = sorted(found.agents, key=lambda name: (margins[name], -found.nash[name]))
    ranked = [
        [
            str(place),
            name,
            weight(found.nash[name], found.nash_range[name]),
            f"{margins[name]:+z.2f} ± {widths[name]:.2f}",
            weight(found.alpha_rank[name], found.alpha_rank_range[name]),
            f"{found.faults[name]:,}",
        ]
        for place, name in enumerate(names, 1)
    ]
    columns = ["", "Agent", "Nash weight", "Margin against Nash", "Alpha-rank", "Faults"]
    equilibria = [
        [
            "Nash" * (place == 0),
            ", ".join(
                f"{n} {weight(w, each['range'][n])}" for n in names if (w := each["weights"][n])
            ),
            f"{each['recurs']:.0%}",
        ]
        for place, each in enumerate(found.equilibria)
    ]
    chosen = "Nash is the one that the logit equilibria tend to as their noise dies away."
    cells = [[found.payoff(name, field) for field in names] for name in names]
    grid = [[*row[:2], *(f"{c['margin']:+.2f}" for c in cells[i])] for i, row in enumerate(ranked)]
    widest = max(cell["margin_ci"] for row in cells for cell in row)
    tables = len(compositions(len(names), found.rules.players))
    notes = [
        f"{describe(found.rules)}; {found.games:,} games in each of {tables:,} compositions, "
        f"seed {found.seed}{_treatment(found.conditions)}.",
        "Margins are per round, and lower is better. ± is a 95% interval, and brackets hold a "
        "weight in 95% of the resamples of the games. --csv gives every composition.",
        *[f"Retired, and left out: {', '.join(found.retired)}."] * bool(found.retired),
        *repetition([(found.distinct_games, found.games * tables)]),
    ]
    title = f"One agent's margin at a table of another (each within ± {widest:.2f})"
    return [
        Sheet("", columns, ranked, 2),
        Sheet("Equilibria found", ["", "Weights", "Recurs in resamples"], equilibria, 2, [chosen]),
        Sheet(title, ["", "Agent", *(row[0] for row in ranked)], grid, 2, notes),
    ]


def _scorecard(card: suite.Scorecard) -> list[Sheet]:
    labels = [
        f"{line.players}p {line.field}{f' {line.game}' * bool(line.target)}" for line in suite.LINES
    ]
    own = [[label, *figures(r)] for label, r in zip(labels, card.results, strict=True)]
    own.append(["Overall", "", f"{card.margin:+.2f} ± {card.margin_ci:.2f}", ""])
    cards = [card.results, *card.shipped.values()]
    beside = [[label, *(f"{c[i].margin:+.2f}" for c in cards)] for i, label in enumerate(labels)]
    beside.append(["Overall", *(f"{suite.overall(c)[0]:+.2f}" for c in cards)])
    title = f"{card.agent} on {card.suite}, with 95% intervals"
    return [
        Sheet(title, ["Table", "Bullheads", "Margin", "Win share"], own),
        Sheet(
            "Margin per round, beside the shipped agents", ["Table", "yours", *card.shipped], beside
        ),
    ]
