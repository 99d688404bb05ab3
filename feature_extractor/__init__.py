"""Flows to the 42 UNSW-NB15 features.

`stage.FeatureExtractor` holds a segment's flows until their second is complete. `kernels.per_flow` then gives
the features that one flow decides, and `kernels.counts` those that count its neighbours.
"""
