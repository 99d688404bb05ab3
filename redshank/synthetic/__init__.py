"""Made-up traffic for the example and for training. It is written to files, never sent."""
