"""Making calibrations: collecting the backbone's lists, and fitting thresholds to them."""
