"""The operator's lists of hostile addresses, ranges and domains. Nothing is ever fetched.

`reading` opens a file and hands its text to `lines` or `stix`. Those give each value to `entries`, which
knows how indicators are written and which ones would match everything. `index` looks whole columns up in
all lists at once, for the detection `intel`.
"""
