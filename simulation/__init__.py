"""Made-up attacks and sites for the tests and the benchmarks. It is not in the wheel, and sends nothing."""
