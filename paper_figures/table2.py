"""The simplex paper's Table 2: accuracy on miniImageNet."""

from functools import partial

from paper_figures.comparison import comparison_table, measured_and_quoted

records = partial(measured_and_quoted, dataset="miniimagenet")
table = partial(comparison_table, decimals=2)
