"""Guessed and factory passwords; and an owner who mistypes one."""

from simulation.lab.network import Lab
from simulation.lab.recipe import attack, ordinary
from simulation.lab.recipes.shells import operate
from simulation.lab.services import BROWSER, cgi, telnet_login, telnet_server, web_server

_LOGIN_FORM = (
    '<html><head><link rel="stylesheet" href="/style.css"></head><body><form method="post">'
    '<input name="username"><input name="password" type="password"></form></body></html>'
)
# As on most devices, a wrong password gets the form again with status 200.
_LOGIN = """
if [ "$value" = {password} ]; then
    printf 'Status: 302\\nLocation: /status.html\\nSet-Cookie: session=%s\\n\\n' $RANDOM$RANDOM
else
    printf 'Content-Type: text/html\\n\\n'; [ -z "$form" ] || echo 'Wrong password'; cat /www/index.html
fi
"""
_FACTORY = (("admin", "admin"), ("root", "root"), ("root", "12345"), ("admin", "1234"))


def _web_interface(lab: Lab) -> str:
    """Has a form and Basic authentication, and returns the password of both."""
    password = f"{lab.word()}{lab.chance.randrange(100)}"
    cgi(lab.device, "login", _LOGIN.format(password=password))
    cgi(lab.device, "poll", """printf 'Content-Type: application/json\\n\\n{"signal": %s}' $RANDOM""")
    lab.device.write("/www/index.html", _LOGIN_FORM)
    lab.device.write("/www/style.css", "body { font-family: sans-serif }\n")
    for page in ("status", "admin/index", "admin/network"):
        lab.device.write(f"/www/{page}.html", f"<html><body><h1>Welcome</h1>{lab.word()}</body></html>")
    lab.device.write("/etc/web-users", f"admin:{password}\n")
    web_server(lab.device)
    return password


def _hydra(lab: Lab, target: str) -> str:
    """Returns the command that finds the password at the end of a list."""
    guesses = [lab.word() for _ in range(lab.chance.randint(30, 50))]
    passwords = " ".join([*guesses, _web_interface(lab)])
    return f"printf '%s\\n' {passwords} > list; hydra -I -f -t 2 -l admin -P list {lab.device.ip} {target}"


@attack("guessing")
def form_guessing(lab: Lab) -> None:
    """hydra guesses at a web form, and the last guess works."""
    form = "http-post-form '/cgi-bin/login:username=^USER^&password=^PASS^:Wrong'"
    lab.stranger.run(_hydra(lab, form), "1 valid password")


@attack("guessing", by="intruder")
def basic_guessing(lab: Lab) -> None:
    """hydra guesses at Basic authentication, and the last guess works."""
    lab.intruder.run(_hydra(lab, "http-get /admin/"), "1 valid password")


@attack("guessing")
def factory_telnet(lab: Lab) -> None:
    """A host outside logs in by telnet with a factory password at its first try, and looks round."""
    user, password = lab.chance.choice(_FACTORY)
    telnet_server(lab.device, password)
    terminal = lab.stranger.start(f"busybox telnet {lab.device.ip}")
    telnet_login(terminal, user, password)
    operate(lab, terminal)


@ordinary
def form_mistyped(lab: Lab) -> None:
    """The owner mistypes twice at a web form, logs in, and leaves open a page that polls by POST."""
    password, site = _web_interface(lab), f"http://{lab.device.ip}"
    browser = f"{BROWSER} -L -b /tmp/cookies -c /tmp/cookies"
    lab.laptop.run(f"{browser} {site}/ {site}/style.css {site}/favicon.ico")
    for typed, answer in ((password[1:], "Wrong"), (password.upper(), "Wrong"), (password, "Welcome")):
        lab.pause(4)
        lab.laptop.run(f"{browser} -d 'username=admin&password={typed}' {site}/cgi-bin/login", answer)
    for count in range(30):
        lab.laptop.run(f"{browser} -d 'action=status&n={count}' {site}/cgi-bin/poll", "signal")
        lab.pause()


@ordinary
def basic_mistyped(lab: Lab) -> None:
    """The owner mistypes once at Basic authentication; then a client is challenged before each snapshot."""
    password, site = _web_interface(lab), f"http://{lab.device.ip}/admin"
    lab.laptop.run(f"{BROWSER} --anyauth -u admin:{password[1:]} {site}/", "401")
    lab.pause(4)
    for _ in range(25):
        lab.laptop.run(f"{BROWSER} --anyauth -u admin:{password} {site}/network.html", "Welcome")
        lab.pause()


@ordinary
def telnet_mistyped(lab: Lab) -> None:
    """The owner mistypes a telnet password once, from inside, and then logs in."""
    password = f"{lab.word()}-{lab.port()}"
    telnet_server(lab.device, password)
    terminal = lab.laptop.start(f"busybox telnet {lab.device.ip}")
    telnet_login(terminal, "admin", password[:-1], by_key=True)
    telnet_login(terminal, "admin", password, attempt=2, by_key=True)
    operate(lab, terminal, by_key=True)
