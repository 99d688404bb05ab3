"""The console's process."""

import asyncio
import socket
import ssl
import sys
from contextlib import closing

from redshank.console.database import Database
from redshank.console.feed import Feed
from redshank.console.guard import Guard
from redshank.console.server import Server
from redshank.console.settings import ConsoleSettings
from redshank.console.tokens import Tokens
from redshank.console.views import Views
from redshank.fleet_watch import FleetWatch
from redshank.settings import Settings
from redshank.threads import Threads
from redshank_core.errors import InputError
from redshank_core.kafka.connection import Connection
from redshank_core.kafka.settings import is_loopback
from redshank_core.service.running import Service


def run_console(service: Service, settings: Settings) -> None:
    own, tls = settings.console, _tls_context(settings.console)
    with (
        _listen(own) as listener,
        closing(FleetWatch(service, settings.kafka)) as watch,
        closing(Database(own.folder / f"{settings.kafka.topic_prefix}.sqlite")) as database,
    ):
        tokens, feed = Tokens(own.folder, own.token_days), Feed(service, database, own, settings.models)
        tokens.date_undated()
        views, threads = Views(database, feed), Threads(service.stop)
        server = Server(Guard(own, tokens), views, database, settings.kafka)
        host = f"[{own.host}]" if ":" in own.host else own.host
        _announce(service, tokens, f"{'https' if tls else 'http'}://{host}:{listener.getsockname()[1]}/")
        try:
            threads.start(lambda: feed.run(Connection(settings.kafka, service)))
            threads.start(lambda: asyncio.run(server.serve(listener, tls, service)))
            while not service.stop.requested:
                seen = watch.look({})
                views.take_news(seen, watch.statuses)
                watch.pause()
        finally:
            threads.finish()


def _announce(service: Service, tokens: Tokens, url: str) -> None:
    token = tokens.add_first()
    service.announce(name=service.name, url=url, **({"token_file": tokens.first_token_file} if token else {}))
    if sys.stdout.isatty():
        print(f"Open {url}" + (f"#token={token}" if token else ""), flush=True)


def _listen(settings: ConsoleSettings) -> socket.socket:
    if not (is_loopback(settings.host) or settings.certificate_file or settings.allow_plaintext):
        raise InputError(
            f"{settings.host} is not on loopback, so tokens would cross the network in the clear: set "
            "console.certificate_file and key_file, or behind a TLS proxy console.allow_plaintext = true"
        )
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        raise InputError(
            f"the console cannot listen on {settings.host}:{settings.port}: {error.strerror}"
        ) from error


def _tls_context(settings: ConsoleSettings) -> ssl.SSLContext | None:
    if not settings.certificate_file:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(settings.certificate_file, settings.key_file, password="")
    except OSError as error:
        raise InputError(f"console.certificate_file and key_file: {error.strerror}") from error
    return context
