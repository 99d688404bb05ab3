"""The ICMP types that pair up, as Community ID lists them: each request with its reply."""

ICMP_REPLIES = {8: 0, 10: 9, 13: 14, 15: 16, 17: 18}
ICMP6_REPLIES = {128: 129, 130: 131, 133: 134, 135: 136, 139: 140, 144: 145}
