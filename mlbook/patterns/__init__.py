"""Frequent itemsets and association rules: Apriori and FP-growth."""

from mlbook.patterns._apriori import apriori, apriori_levels, extend
from mlbook.patterns._counting import count_with_bits
from mlbook.patterns._fp_tree import conditional_tree, count_base, insert, mine
from mlbook.patterns._fpgrowth import fpgrowth
from mlbook.patterns._itemsets import Itemsets
from mlbook.patterns._levels import join, prune
from mlbook.patterns._rules import Rule, association_rules, confident_rules
from mlbook.patterns._steps import FPTree, apriori_steps, fp_tree, fp_tree_steps, fpgrowth_steps

__all__ = [
    "FPTree",
    "Itemsets",
    "Rule",
    "apriori",
    "apriori_levels",
    "apriori_steps",
    "association_rules",
    "conditional_tree",
    "confident_rules",
    "count_base",
    "count_with_bits",
    "extend",
    "fp_tree",
    "fp_tree_steps",
    "fpgrowth",
    "fpgrowth_steps",
    "insert",
    "join",
    "mine",
    "prune",
]
