"""Labelled feature rows to a model bundle.

`data` reads and splits rows. `training.train` is the way through the rest: a `recipe` fixes every choice,
`scaling` fits the preprocessing, `fitting` trains a hybrid of `network` on rows drawn as `balance` says,
 `calibration` and `distillation` finish it, and `export` and `sealing` make the bundle.
`evaluation` measures one and needs no torch; `study` repeats the paper's experiments.
"""
