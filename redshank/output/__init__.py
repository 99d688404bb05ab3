"""What the commands write: one module per kind of result."""
