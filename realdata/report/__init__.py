"""An evaluation in words and tables, for the terminal and as one HTML page."""
