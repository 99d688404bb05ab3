"""Findings to incidents.

The `ledger` gathers found flows into cases, and decides when each is told, revised and closed. `grouping`
says which case a flow joins, `precedence` which detection and which case gives way to which, and `report`
words a case as an incident. `stories` relates the incidents of a device, and `outcome` says when an attack
has succeeded, by another case or by one of the flows that `sequels` finds.
"""
