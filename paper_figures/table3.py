"""The simplex paper's Table 3: accuracy on Omniglot."""

from functools import partial

from paper_figures.comparison import comparison_table, measured_and_quoted

records = partial(measured_and_quoted, dataset="omniglot")
table = partial(comparison_table, decimals=1)
