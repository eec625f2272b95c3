"""Test suites, the Slicer host and the benchmarks."""
