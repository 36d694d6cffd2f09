"""Data sets, feature files, networks and the `geomfsl` command."""
