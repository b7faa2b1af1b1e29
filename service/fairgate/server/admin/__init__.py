"""What operators do: catalogues, deployments, jobs, records and erasure."""
