"""Packet rows to flow records. `stage.FlowMeter` is the way in.

A conversation has a slot in a fixed `table`: its open record, and a track of what outlives a record.
`packets` finds the slot and `accounting` adds the packet to it. Every slot waits on a wheel with a list for
each coming second; `expiry` turns the wheel and lets records go through `records`. An answered
conversation then stays on a dormant list, so that its next record keeps its direction.

All times inside are on the steady clock of `clock`, which never steps back. `first_stamps` checks the
stamps that set it, and `forward_step` takes conversations along when it is set far ahead.
"""
