"""`fairgate audit`: from a file to a report, with no server, database, calibration or embedder."""
