"""Content patterns. The TOML files here are the built-in set, `files` reads them, and `matcher` runs them."""
