"""From pairs to verdicts: one table of differences, and the rules that judge it."""
