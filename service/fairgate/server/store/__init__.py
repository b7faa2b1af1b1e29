"""The SQL database. Each function takes the connection of the transaction that it is part of."""
