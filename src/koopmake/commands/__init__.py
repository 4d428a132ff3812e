"""What the commands of `cli.py` do. Each is imported only when it runs."""
