from tests.web import basic, chunked, digest, request, response, talk


def packets():
    web = talk(
        request("/?user=a&pwd=b%20", "User-Agent: Mozilla/5.0 (X11)", "Cookie: a", basic("admin", "admin")),
        chunked(b"<html>" * 9, b"a" * 2000),
        request(method="HEAD") + request(method="POST", body=b'{"user": "a", "password": "b"}'),
        response(401) + response(100) + response(200, "Content-Encoding: gzip", body=b"\x1f\x8b\x08" * 20),
        request("/" + "a" * 5000, "Upgrade: websocket", host="10.0.0.1:80"),
        response(101),
    )
    media = talk(
        request("rtsp://camera/1", digest("admin", 1), method="DESCRIBE", version="RTSP/1.0"),
        response(version="RTSP/1.0", body=b"v=0\r\n") + b"$\0\0\4abcd" * 3,
        sport=40_001,
    )
    tunnel = talk(request("a.example:80", method="CONNECT"), response(), b"GET /\n\n", b"hi", sport=40_002)
    return sorted(web + media + tunnel)
