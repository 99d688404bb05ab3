"""The model's own training data: many flows of each recipe, recorded several times in varied surroundings.

The recipes are in attacks/ and harmless/, whose modules are found by themselves (catalogue.py). Both kinds
get the same `VariedLab` (surroundings.py), so that only their own traffic tells them apart.
"""
