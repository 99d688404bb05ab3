"""Made-up attacks and sites for the tests and the benchmarks.

It is not in the wheel. Only `lab` sends packets, inside network namespaces of its own.
"""
