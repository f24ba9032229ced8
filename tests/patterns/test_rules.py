from fractions import Fraction

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlbook.patterns import apriori, association_rules, fpgrowth
from tests.patterns.reference import confident, frequent
from tests.patterns.test_miners import BASKETS


def test_han_and_kambers_strong_rules(miner, nine):
    table = pd.DataFrame(association_rules(miner(nine, 2 / 9), 0.7))
    assert list(table) == ["antecedent", "consequent", "support", "confidence", "lift"]
    sides = table[["antecedent", "consequent"]].map(lambda side: ",".join(sorted(side)))
    expected = ["I5=>I1", "I4=>I2", "I5=>I2", "I5=>I1,I2", "I1,I5=>I2", "I2,I5=>I1"]
    assert sorted(sides.antecedent + "=>" + sides.consequent) == sorted(expected)


@given(BASKETS, st.fractions(0, 1, max_denominator=10))
def test_rules_equal_enumeration(baskets, threshold):
    n, min_count = len(baskets), 1 + len(baskets) // 6
    rules = association_rules(fpgrowth(baskets, min_count / n), float(threshold))
    expected = confident(frequent(baskets, min_count), n, threshold)
    assert len(rules) == len(expected)
    assert {rule[:2]: rule[2:] for rule in rules} == expected
    assert rules == sorted(rules, key=lambda rule: (-rule.confidence, -rule.support))


@pytest.mark.parametrize("threshold", [0.07, Fraction(7, 100)])
def test_confidence_on_the_threshold(threshold):
    found = apriori([["x", "y"]] * 7 + [["x"]] * 93 + [[]] * 13, 0.01)
    assert [rule.confidence for rule in association_rules(found, threshold)] == [1, 0.07]
    assert len(association_rules(found, 0.0700001)) == 1


def test_errors_name_the_cause(nine):
    found = apriori(nine, 2 / 9)
    assert len(association_rules(found, 0.7, max_rules=6)) == 6
    with pytest.raises(ValueError, match="max_rules=5"):
        association_rules(found, 0.7, max_rules=5)
    with pytest.raises(ValueError, match="min_confidence"):
        association_rules(found, 70)
    with pytest.raises(TypeError, match="filter the rules"):
        association_rules(dict(found), 0.7)
