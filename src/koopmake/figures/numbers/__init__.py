"""The numbers that each figure plots."""
