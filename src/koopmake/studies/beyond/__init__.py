"""The results that go beyond the Koopman paper."""
