"""Measuring a bundle on labelled rows. Nothing here needs torch."""
