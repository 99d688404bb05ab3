"""Well-known services that harmless traffic uses in the way that a tunnel or a beacon would."""

# They are asked about files, addresses and sites, or told of errors, with a hash or encoded data as the name.
REPUTATION_DOMAINS = (
    *("mcafee.com", "trellix.com", "sophosxl.net", "sophosxl.com", "e5.sk", "eset.rs", "trendmicro.com"),
    *("senderbase.org", "spamhaus.org", "spamhaus.net", "surbl.org", "uribl.com", "spamcop.net", "sorbs.net"),
    *("barracudabrts.com", "barracudacentral.org", "cudasvc.com", "mailshell.net", "spameatingmonkey.net"),
    *("cymru.com", "dnswl.org", "abusix.zone", "rspamd.com", "msbl.org", "sonicwall.com", "webcfs00.com"),
    *("webcfs03.com", "avast.com", "zvelo.com", "clamav.net", "nessus.org", "spotify.com"),
)
# Content networks and measurements put a session's id into their names, so that no cache answers.
MEASURING_DOMAINS = (
    *("gstatic.com", "googlevideo.com", "googlesyndication.com", "googleusercontent.com", "doubleclick.net"),
    *("gvt1.com", "gvt2.com", "google.com", "ampproject.net", "akamai.net", "akadns.net", "akstat.io"),
    *("akamaiedge.net", "amazonaws.com", "amazon.com", "amazon.dev", "a2z.com", "aiv-cdn.net", "fbcdn.net"),
    *("footprintdns.com", "office.com", "azure.com", "msedge.net", "trafficmanager.net", "apple.com"),
    *("nflxvideo.net", "netflix.com", "plex.direct", "cedexis-radar.net", "cedexis.com"),
    *("online-metrix.net", "imrworldwide.com", "litix.io", "conviva.com", "cloudflareresolve.com"),
    *("fastly-insights.com", "apnic.net", "dnsleaktest.com", "nextdns.io", "whatsapp.net", "yahoodns.net"),
)
# Devices ping them to learn whether they are online.
PUBLIC_RESOLVERS = (
    *("8.8.8.8", "8.8.4.4", "1.1.1.0/29", "1.0.0.0/29", "9.9.9.0/28", "149.112.112.112", "4.2.2.0/29"),
    *("208.67.222.0/24", "208.67.220.0/24", "114.114.114.114", "114.114.115.115", "223.5.5.5", "223.6.6.6"),
    *("119.29.29.29", "180.76.76.76", "77.88.8.0/24", "94.140.14.0/23", "168.95.1.1", "168.126.63.0/30"),
    *("75.75.75.75", "75.75.76.76", "64.6.64.6", "2001:4860:4860::/48", "2606:4700:4700::/48"),
    *("2620:fe::/48", "2620:119:35::35", "2620:119:53::53", "2400:3200::/32"),
)
