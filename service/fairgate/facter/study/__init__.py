"""The reproduction study's figures: violations, CFR, SNSR and SNSV."""
