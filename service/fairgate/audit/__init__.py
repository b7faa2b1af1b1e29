"""Records in, findings out. Inside, an undefined figure is NaN; in a report it is null."""
