"""Labelled `rows`: read from `tables`, checked by `audit`, and `split` for validation."""
