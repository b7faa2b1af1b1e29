"""Intervals, ratios and the running test. Inside, an undefined figure is NaN; in a report it is null."""
