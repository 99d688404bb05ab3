"""Made-up traffic to train the classifier on. Its labels are model-labelled: a scene has its generator's.

Each function of `ordinary`, `quiet` and `hostile` fills a `scene` with one behaviour, at random.
`episodes` plays several scenes at once, as a segment would see them.
"""
