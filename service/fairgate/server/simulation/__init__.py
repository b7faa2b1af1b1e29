"""A SIMULATED backbone with a planted bias, for rehearsals and benchmarks. It is not a language model."""
