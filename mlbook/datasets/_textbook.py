"""The small tables of textbook examples. A question mark is a gap."""

import io

import pandas as pd

from mlbook.datasets._source import Source

THREE_POINTS = """
    x1 x2
    1  1
    5  1
    4  4
"""

SIX_POINTS = """
    x1 x2
    2  3
    5  4
    9  6
    4  7
    8  1
    7  2
"""

FIVE_POINTS = """
    x1 x2
    0  2
    0  0
    1  0
    5  0
    5  2
"""

NINE_BASKETS = """
    basket
    I1,I2,I5
    I2,I4
    I2,I3
    I1,I2,I4
    I1,I3
    I2,I3
    I1,I3
    I1,I2,I3,I5
    I1,I2,I3
"""

TWO_FEATURES = """
    x1 x2 y
    1  S  -1
    1  M  -1
    1  M  1
    1  S  1
    1  S  -1
    2  S  -1
    2  M  -1
    2  M  1
    2  L  1
    2  L  1
    3  L  1
    3  M  1
    3  M  1
    3  L  1
    3  L  -1
"""

LOANS = """
    age    has_job owns_house credit    approved
    young  no      no         fair      no
    young  no      no         good      no
    young  yes     no         good      yes
    young  yes     yes        fair      yes
    young  no      no         fair      no
    middle no      no         fair      no
    middle no      no         good      no
    middle yes     yes        good      yes
    middle no      yes        excellent yes
    middle no      yes        excellent yes
    old    no      yes        excellent yes
    old    no      yes        good      yes
    old    yes     no         good      yes
    old    yes     no         excellent yes
    old    no      no         fair      no
"""

WEATHER = """
    outlook  temperature humidity windy play
    sunny    hot         high     false no
    sunny    hot         high     true  no
    overcast hot         high     false yes
    rain     mild        high     false yes
    rain     cool        normal   false yes
    rain     cool        normal   true  no
    overcast cool        normal   true  yes
    sunny    mild        high     false no
    sunny    cool        normal   false yes
    rain     mild        normal   false yes
    sunny    mild        normal   true  yes
    overcast mild        high     true  yes
    overcast hot         normal   false yes
    rain     mild        high     true  no
"""

WATERMELON = """
    color root           sound   texture         umbilicus       surface density sugar ripe
    green curly          muffled clear           hollow          hard    0.697   0.46  yes
    dark  curly          dull    clear           hollow          hard    0.774   0.376 yes
    dark  curly          muffled clear           hollow          hard    0.634   0.264 yes
    green curly          dull    clear           hollow          hard    0.608   0.318 yes
    light curly          muffled clear           hollow          hard    0.556   0.215 yes
    green slightly_curly muffled clear           slightly_hollow soft    0.403   0.237 yes
    dark  slightly_curly muffled slightly_blurry slightly_hollow soft    0.481   0.149 yes
    dark  slightly_curly muffled clear           slightly_hollow hard    0.437   0.211 yes
    dark  slightly_curly dull    slightly_blurry slightly_hollow hard    0.666   0.091 no
    green straight       crisp   clear           flat            soft    0.243   0.267 no
    light straight       crisp   blurry          flat            hard    0.245   0.057 no
    light curly          muffled blurry          flat            soft    0.343   0.099 no
    green slightly_curly muffled slightly_blurry hollow          hard    0.639   0.161 no
    light slightly_curly dull    slightly_blurry hollow          hard    0.657   0.198 no
    dark  slightly_curly muffled clear           slightly_hollow soft    0.36    0.37  no
    light curly          muffled blurry          flat            hard    0.593   0.042 no
    green curly          dull    slightly_blurry slightly_hollow hard    0.719   0.103 no
"""

WATERMELON_GAPS = """
    color root           sound   texture         umbilicus       surface ripe
    ?     curly          muffled clear           hollow          hard    yes
    dark  curly          dull    clear           hollow          ?       yes
    dark  curly          ?       clear           hollow          hard    yes
    green curly          dull    clear           hollow          hard    yes
    ?     curly          muffled clear           hollow          hard    yes
    green slightly_curly muffled clear           ?               soft    yes
    dark  slightly_curly muffled slightly_blurry slightly_hollow soft    yes
    dark  slightly_curly muffled ?               slightly_hollow hard    yes
    dark  ?              dull    slightly_blurry slightly_hollow hard    no
    green straight       crisp   ?               flat            soft    no
    light straight       crisp   blurry          flat            ?       no
    light curly          ?       blurry          flat            soft    no
    ?     slightly_curly muffled slightly_blurry hollow          hard    no
    light slightly_curly dull    slightly_blurry hollow          hard    no
    dark  slightly_curly muffled clear           ?               soft    no
    light curly          muffled blurry          flat            hard    no
    green ?              dull    slightly_blurry slightly_hollow hard    no
"""


def _table(text: str, target: str | None, credit: str) -> Source:
    return Source(lambda: pd.read_csv(io.StringIO(text), sep=r"\s+", na_values="?"), target, credit)


_LI = "Li Hang, Statistical Learning Methods"
_ZHOU = "Zhou Zhihua, Machine Learning"

SOURCES = {
    "three_points": _table(THREE_POINTS, None, f"{_LI}, example 3.1."),
    "six_points": _table(SIX_POINTS, None, f"{_LI}, example 3.2."),
    "two_features": _table(TWO_FEATURES, "y", f"{_LI}, example 4.1."),
    "loans": _table(LOANS, "approved", f"{_LI}, table 5.1."),
    "five_points": _table(FIVE_POINTS, None, f"{_LI}, 2nd edition, example 14.2."),
    "nine_baskets": _table(
        NINE_BASKETS,
        None,
        "J. Han and M. Kamber, Data Mining: Concepts and Techniques, the AllElectronics example.",
    ),
    "weather": _table(WEATHER, "play", "J. R. Quinlan, Induction of Decision Trees (1986)."),
    "watermelon": _table(WATERMELON, "ripe", f"{_ZHOU}, sections 4.2 and 4.4.1."),
    "watermelon_gaps": _table(WATERMELON_GAPS, "ripe", f"{_ZHOU}, section 4.4.2."),
}
