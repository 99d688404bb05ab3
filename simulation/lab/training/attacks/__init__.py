"""Quiet attacks, one module for each family, and harmless lookalikes from the same builders.

Real tools are used where Debian has them. Elsewhere a recipe draws dialogues, and dialogue.py plays both of
their ends over real sockets. Nothing that a dialogue carries is run or interpreted.
"""
