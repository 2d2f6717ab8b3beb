"""Strict mocks of the four vendors' APIs, written from their docs and SDK types alone."""
