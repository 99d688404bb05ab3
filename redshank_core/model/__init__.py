"""A trained model, and how it scores flows without a training framework.

A `bundle` is a folder whose `manifest` names and hashes every file. `scoring.Scorer` takes feature rows
through `preprocessing`, keeps the `entropy` window, lets the student settle the rows that it is sure of,
sends the rest to the hybrid, and turns probabilities into `verdicts`. The trainer uses these same modules.
"""
