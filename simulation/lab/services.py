"""The servers that several families of recipes need."""

from simulation.lab.host import Host, Process
from simulation.lab.network import Lab

DNSMASQ = "dnsmasq --no-daemon --conf-file=/dev/null --no-resolv --no-hosts"
BROWSER = "curl -s -A 'Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0' --compressed"
_LIGHTTPD = """
server.document-root = "/www"
server.modules = ("mod_auth", "mod_authn_file", "mod_cgi")
index-file.names = ("index.html")
mimetype.assign = (".html" => "text/html", ".css" => "text/css", ".js" => "text/javascript",
    ".json" => "application/json", ".txt" => "text/plain", ".gz" => "application/gzip",
    "" => "application/octet-stream")
$HTTP["url"] =^ "/cgi-bin/" { cgi.assign = ("" => "") }
$HTTP["url"] =^ "/admin/" {
    auth.backend = "plain"
    auth.backend.plain.userfile = "/etc/web-users"
    auth.require = ("" => ("method" => "basic", "realm" => "device", "require" => "valid-user"))
}
"""
# Leaves the decoded value of the last parameter, from the query or the body, in $value.
_CGI = r"""#!/bin/bash
export PATH=/opt/bin:/usr/bin:/usr/sbin
form=$QUERY_STRING$(head -c "${CONTENT_LENGTH:-0}")
value=${form##*=}; value=${value//+/ }; value=$(printf %b "${value//%/\\x}")
"""


def resolver(lab: Lab, *options: str) -> None:
    lab.router.serve(f"{DNSMASQ} --local=/{'/'.join(lab.top_level_domains)}/ {' '.join(options)}", 53)


def named(lab: Lab, host: Host, label: str) -> str:
    """Starts the router's resolver, and returns the name that it has for the host."""
    name = f"{label}.{lab.domain()}"
    resolver(lab, f"--host-record={name},{host.ip},300")
    return name


def web_server(host: Host, port: int = 80) -> None:
    """Serves /www, runs what is in /cgi-bin/, and asks for a password under /admin/."""
    host.write("/etc/lighttpd.conf", f"server.port = {port}{_LIGHTTPD}")
    host.serve("lighttpd -D -f /etc/lighttpd.conf", port)


def cgi(host: Host, name: str, script: str) -> None:
    host.write(f"/www/cgi-bin/{name}", f"{_CGI}{script}\n")


def telnet_server(host: Host, password: str) -> None:
    digest = host.run(f"openssl passwd -1 {password}").strip()
    host.write("/etc/shadow", "".join(f"{user}:{digest}:19000::::::\n" for user in ("root", "admin")))
    host.serve("busybox telnetd -F -l /opt/bin/login", 23)


def telnet_login(
    client: Process, user: str, password: str, *, attempt: int = 1, by_key: bool = False
) -> None:
    for prompt, answer in (("login: ", user), ("Password: ", password)):
        client.expect(prompt, attempt)
        client.type([answer], by_key=by_key)


def ssh_server(server: Host, client: Host) -> str:
    """Returns the command with which the client logs in, less its destination."""
    server.write(
        "/root/.ssh/authorized_keys", client.run("ssh-keygen -q -t ed25519 -N '' -f key; cat key.pub")
    )
    server.serve("dropbearkey -t ed25519 -f /etc/host-key && dropbear -F -E -r /etc/host-key", 22)
    return "ssh -i /key -o StrictHostKeyChecking=no"
