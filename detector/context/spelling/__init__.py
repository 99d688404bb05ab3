"""The compiled side of `context.domains`: where a name's registered domain begins, and how it is spelt."""
