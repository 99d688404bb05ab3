"""Labelled feature rows to a model bundle.

`data` reads and splits rows. `training.train` is the way through the rest: a `recipe` fixes every choice,
`scaling` fits the preprocessing (for `field`, with `cut_points` and `bending`), `fitting` trains the hybrid
of `network`, `calibration` and `distillation` finish it, and `export` and `sealing` make the bundle.
`evaluation` measures one and needs no torch; `study` repeats the paper's experiments.
"""
