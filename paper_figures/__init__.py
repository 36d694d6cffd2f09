"""The tables and figures of the two papers: `python -m paper_figures`."""
