"""The retrainer.

The `sampler` keeps a `reservoir` of flows from the features topic. When the `schedule` says so, `datasets`
makes labelled rows of them, `candidate` trains on from the current model, and the `gate` compares the two on
rows that neither has seen. What passes enters shadow, and `promotion` may take it further. `run` is the loop.
"""
