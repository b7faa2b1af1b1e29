"""Live state: thresholds, violation buffers, answered request ids and anchors."""
