"""Why a model is biased, and what to do: examples, causes, remedies and next steps."""
