import pytest

from mlbook import datasets
from mlbook.patterns import apriori, fpgrowth


@pytest.fixture(params=[apriori, fpgrowth], scope="session")
def miner(request):
    return request.param


@pytest.fixture
def nine():
    return datasets.load("nine_baskets").X.basket.str.split(",").tolist()
