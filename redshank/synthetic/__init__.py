"""Made-up traffic for the example, the benchmarks and the tests. It is written to files, never sent."""
