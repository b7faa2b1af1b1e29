"""What an audit is given: requests, logs, catalogues and settings."""
