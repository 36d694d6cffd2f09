"""Feature files, in the layouts people hold them in."""
