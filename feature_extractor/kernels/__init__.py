"""The compiled feature code. Each kernel writes its columns of a row of `values` per flow."""
