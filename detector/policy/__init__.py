"""The operator's rules, and makers' MUD profiles.

`policy_file` and `mud` read files into the `rules` of one form. `calls` says who called whom in a batch,
`ties` which devices a profile is about, and `matcher` which calls break which rules. `draft` goes the other
way, from calls to a policy file. The detection is `detector.detections.policy`.
"""
