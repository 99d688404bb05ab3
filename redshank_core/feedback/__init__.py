"""What operators say about incidents.

`actions` are the entries of the audit log, and `weekly` is a suppression's window. `suppression.Suppressor`
applies them to incidents, in `scan` and in the detectors alike. The log is the feedback topic (`topic`) or,
with no broker, a file (`file`). `marking` finds an incident and its flows, to make a mark of them.
"""
