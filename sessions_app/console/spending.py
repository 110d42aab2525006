"""Tokens and cost, added up by day, user or model."""

from collections import defaultdict
from dataclasses import dataclass, field

from django.db.models import Count, F, FloatField, QuerySet, Sum
from django.db.models.functions import Cast

from sessions_app.models import UsageRecord

DAY_MS = 86_400_000


@dataclass
class Spent:
    turns: int = 0
    input_tokens: float = 0
    output_tokens: float = 0
    cost_usd: float = 0

    @property
    def tokens(self) -> float:
        return self.input_tokens + self.output_tokens

    def add(self, other: "Spent") -> None:
        self.turns += other.turns
        self.input_tokens += other.input_tokens
        self.output_tokens += other.output_tokens
        self.cost_usd += other.cost_usd


@dataclass
class Spending:
    total: Spent = field(default_factory=Spent)
    # By the start of the day, in UTC.
    by_day: defaultdict[int, Spent] = field(default_factory=lambda: defaultdict(Spent))
    by_user: defaultdict[str, Spent] = field(default_factory=lambda: defaultdict(Spent))
    by_model: defaultdict[str, Spent] = field(default_factory=lambda: defaultdict(Spent))


def spending(records: QuerySet[UsageRecord]) -> Spending:
    groups = records.annotate(day=F("timestamp") / DAY_MS).values_list("day", "user", "model")
    # As floats, since runners report the counts, and SQLite fails when a sum of integers overflows.
    tokens = [Sum(Cast(column, FloatField())) for column in ("input_tokens", "output_tokens")]
    found = Spending()
    for day, user, model, *sums in groups.annotate(
        turns=Count("*"), tokens_in=tokens[0], tokens_out=tokens[1], cost=Sum("cost_usd")
    ):
        model = model or "Unknown model"
        for spent in (found.total, found.by_day[day * DAY_MS], found.by_user[user], found.by_model[model]):
            spent.add(Spent(*sums))
    return found
