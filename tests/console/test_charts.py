import pytest

from sessions_app.console import charts
from sessions_app.console.spending import Spent
from sessions_app.console.templatetags.console import amount, dollars, moment


def test_columns_stack_from_the_bottom_up_to_a_round_scale():
    chart = charts.column_chart({"Mon": (100, 50), "Tue": (0, 0)}, ["in", "out"], amount)
    assert chart.gridlines == [(0, "200"), (50, "100"), (100, "0")]
    assert chart.columns[0].parts == [(50, 50), (25, 25)]
    assert chart.columns[0].tooltip == "Mon: 100 in, 50 out"
    assert chart.columns[0].left + chart.columns[0].width < chart.columns[1].left


def test_a_ranking_loses_nothing_of_those_that_do_not_fit():
    ranks = charts.ranking({f"user{n}": Spent(1, n, 0, n) for n in range(1, 21)})
    assert [rank.name for rank in (ranks[0], ranks[-1])] == ["user20", "13 others"]
    assert sum(rank.spent.cost_usd for rank in ranks) == 210
    assert max(rank.cost_share for rank in ranks) == 100


@pytest.mark.parametrize(
    ("count", "text"), [(0, "0"), (999, "999"), (12_345, "12.3k"), (999_999, "1M"), (2.5e9, "2.5B")]
)
def test_an_amount_has_three_digits(count, text):
    assert amount(count) == text


def test_a_tiny_cost_is_not_shown_as_none_and_an_impossible_time_is_no_error():
    assert [dollars(cost) for cost in (0, 0.001, 1234.5)] == ["$0.00", "<$0.01", "$1,234.50"]
    assert moment(2**53) == str(2**53)
