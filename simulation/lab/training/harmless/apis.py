"""Programs that talk to programs over HTTP."""

from simulation.lab.network import Lab
from simulation.lab.recipe import ordinary
from simulation.lab.training.harmless import documents
from simulation.lab.training.harmless.crowd import ANY_PORT, converse, service
from simulation.lab.training.harmless.draw import Draw
from simulation.lab.training.harmless.http_messages import Session, path
from simulation.lab.training.harmless.link import Link

_SOAP_ACTIONS = {
    "urn:schemas-upnp-org:service:WANIPConnection:1": "GetExternalIPAddress GetStatusInfo AddPortMapping",
    "urn:schemas-upnp-org:service:AVTransport:1": "GetTransportInfo GetPositionInfo Play",
    "urn:Belkin:service:basicevent:1": "GetBinaryState SetBinaryState",
    "http://www.onvif.org/ver10/device/wsdl": "GetSystemDateAndTime GetCapabilities GetProfiles",
    "urn:dslforum-org:cwmp-1-0": "Inform GetParameterValues",
}


@service(80, 80, 8080, 8008, 8060, 3000, ANY_PORT)
def _rest(link: Link) -> None:
    session, draw = Session(link), link.draw
    target = draw.pick("/api /api/v1 /v2 /rest") + path(draw) + f"/{draw.token()}" * draw.maybe(0.3)
    method, kind = draw.pick("GET GET GET POST POST PUT DELETE"), draw.pick("json json json xml")
    target += f"?{documents.form(draw)}" * draw.maybe(0.3)
    for _ in link.turns(4, 0.1, 6):
        body = documents.document(draw, kind) if method.startswith("P") else None
        status = draw.choice([*[200] * 12, 201, 400, 401, 403, 404, 503])
        session.exchange(f"{method} {target}", documents.document(draw, f"{kind} {kind} ok"), body, status)


@service(80, 80, 80, 8080, 88, ANY_PORT)
def _embedded(link: Link) -> None:
    session, draw = Session(link, bare=0.6), link.draw
    target = draw.choice(["", "/cgi-bin"]) + path(draw, "cgi php asp xml", draw.choice([0, 3, 14]))
    if draw.maybe(0.3):
        session.get(target, "ok", 401)
        proof = f'nonce="{draw.hex(32)}", uri="{target}", response="{draw.hex(32)}", qop=auth, nc=00000001'
        session.headers["Authorization"] = f'Digest username="admin", realm="{draw.brand()}", {proof}'
    if draw.maybe(0.6):
        session.get(target, "ok ok txt xml json jpg")
    else:
        session.post(target, "form form json fields base64", "ok ok txt json fields base64")


def envelope(draw: Draw, space: str, action: str) -> tuple[str, bytes]:
    login = f"<Username>admin</Username><Password>{draw.base64(20, 20)}</Password>"
    text = (
        '<?xml version="1.0" encoding="utf-8"?>\n<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"'
        ' s:encodingStyle="http://schemas.xmlsoap.org/soap/encoding/">'
        + f"<s:Header><Security>{login}</Security></s:Header>"
        * ("onvif" in space)
        + f'<s:Body><u:{action} xmlns:u="{space}">{documents.elements(draw, 12) * draw.maybe(0.7)}'
        f"</u:{action}></s:Body></s:Envelope>"
    )
    return 'text/xml; charset="utf-8"', text.encode()


@service(80, 1400, 5000, 7547, 8899, 49152, 49153, ANY_PORT, outside=0.15)
def _soap(link: Link) -> None:
    session, draw = Session(link, bare=0.9), link.draw
    space = draw.choice(list(_SOAP_ACTIONS))
    for _ in link.turns(2, 0.05, 2):
        action = draw.pick(_SOAP_ACTIONS[space])
        session.headers["SOAPAction"] = f'"{space}#{action}"'
        target = draw.pick("/ctl/IPConn /upnp/control/basicevent1 /onvif/device_service /acs /AVTransport")
        answer, body = envelope(draw, space, f"{action}Response"), envelope(draw, space, action)
        session.exchange(f"POST {target}", answer, body, 500 if draw.maybe(0.05) else 200)


@service(80, 1400, 8008, 49152, ANY_PORT, outside=0)
def _upnp(link: Link) -> None:
    session, draw = Session(link, bare=1), link.draw
    match draw.pick("describe describe subscribe notify"):
        case "describe":
            session.get(draw.pick("/rootDesc.xml /setup.xml /description.xml /ssdp/device-desc.xml"), "xml")
        case "subscribe":
            session.headers |= {"CALLBACK": f"<http://{link.client_ip}:3400/notify>", "NT": "upnp:event"}
            session.exchange(f"SUBSCRIBE {path(draw)}", ("text/xml", b""), served={"SID": draw.uuid()})
        case _:
            session.headers |= {"NTS": "upnp:propchange", "SID": f"uuid:{draw.uuid()}"}
            escaped = documents.xml(draw).replace("<", "&lt;").replace(">", "&gt;")
            event = f"<e:propertyset><LastChange>{escaped}</LastChange></e:propertyset>".encode()
            session.exchange("NOTIFY /notify", ("text/xml", b""), ("text/xml", event))


@service(80, 80, 8080, 8086, ANY_PORT, outside=0.7)
def _upload(link: Link) -> None:
    session, draw = Session(link, browser=link.draw.maybe(0.2)), link.draw
    media_type, content = documents.document(draw, "jpg bin gz base64 fields txt")
    if draw.maybe(0.3):
        boundary = f"----{draw.hex(24)}"
        part = f'--{boundary}\r\nContent-Disposition: form-data; name="file"; filename="{draw.key()}"\r\n\r\n'
        media_type = f"multipart/form-data; boundary={boundary}"
        content = part.encode() + content + f"\r\n--{boundary}--\r\n".encode()
    elif draw.maybe(0.3):
        media_type = "application/json"
        content = f'{{"id":"{draw.token()}","data":"{draw.base64(40, 20_000)}"}}'.encode()
    request = f"{draw.pick('POST POST PUT')} {path(draw, query=draw.choice([0, 4]))}"
    session.exchange(request, documents.document(draw, "ok json"), (media_type, content))


@ordinary
def rest_apis(lab: Lab) -> None:
    """Apps and hubs read and change JSON and XML resources, and now and then get an error."""
    converse(lab, _rest, flows=110)


@ordinary
def embedded_clients(lab: Lab) -> None:
    """Small devices report and poll with few headers, often by address, some with Digest authentication."""
    converse(lab, _embedded, flows=110, seconds=10)


@ordinary
def soap_apis(lab: Lab) -> None:
    """UPnP descriptions, events and actions, and calls by ONVIF and TR-069."""
    converse(lab, _soap, _upnp, flows=100, seconds=10)


@ordinary
def uploads(lab: Lab) -> None:
    """Pictures, logs and backups go up as they are, in forms, and in base64."""
    converse(lab, _upload, flows=60, seconds=10)
