"""The numbers of each table."""
