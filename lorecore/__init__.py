"""Plumbing that every app uses: errors, limits, wake-ups and database helpers."""
