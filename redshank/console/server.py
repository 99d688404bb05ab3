"""The page and its JSON API over HTTP."""

import asyncio
import socket
import ssl
from collections.abc import Callable
from datetime import timedelta

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import ValidationError

from redshank.console.actions import REQUEST, as_csv, perform
from redshank.console.database import Database
from redshank.console.devices import Json
from redshank.console.guard import Guard
from redshank.console.page import content_policy, render_page
from redshank.console.queries import Filter
from redshank.console.tokens import Holder
from redshank.console.views import Views
from redshank_core.errors import InputError, first_problem
from redshank_core.kafka.transport import Transport
from redshank_core.phrases import utc
from redshank_core.service.logs import log
from redshank_core.service.running import Service

_MAX_REQUEST_BYTES = 16 * 1024
_WARN_OF_EXPIRY = timedelta(days=14)


class Server:
    def __init__(
        self, guard: Guard, views: Views, database: Database, connect: Callable[[], Transport]
    ) -> None:
        """`connect` is called for each action."""
        self._guard, self._views, self._database, self._connect = guard, views, database, connect
        self._page = render_page()
        self._headers = {
            "Content-Security-Policy": f"{content_policy()}; connect-src 'self'; frame-ancestors 'none'",
            "X-Content-Type-Options": "nosniff",
            "Referrer-Policy": "same-origin",
            "Cache-Control": "no-store",
        }

    async def serve(self, listener: socket.socket, tls: ssl.SSLContext | None, service: Service) -> None:
        @web.middleware
        async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
            return await self._answer(request, handler)

        app = web.Application(middlewares=[guarded], client_max_size=_MAX_REQUEST_BYTES)
        app.router.add_get("/", self._show_page)
        app.router.add_get(
            "/api/{view:pulse|incidents|incident|devices|fleet|models|actions}", self._show_view
        )
        app.router.add_get("/api/actions.{form:csv|jsonl}", self._export)
        app.router.add_post("/api/actions", self._act)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=5)
        await runner.setup()
        await web.SockSite(runner, listener, ssl_context=tls).start()
        while not service.stop.requested:
            service.health.beat("web server")
            await asyncio.sleep(0.2)
        await runner.cleanup()

    async def _answer(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            self._guard.check_origin(request)
            response = await handler(request)
        except web.HTTPError as refusal:
            refusal.headers.update(self._headers)
            raise
        except ValidationError as error:
            response = web.Response(status=400, text=first_problem(error))
        except InputError as error:
            response = web.Response(status=400, text=str(error))
        response.headers.update(self._headers)
        return response

    async def _show_page(self, _: web.Request) -> web.Response:
        """It holds no data, so it needs no token."""
        return web.Response(text=self._page, content_type="text/html")

    async def _show_view(self, request: web.Request) -> web.Response:
        holder, name = self._guard.admit(request), request.match_info["view"]
        data = await asyncio.to_thread(getattr(self._views, name), Filter.model_validate(dict(request.query)))
        return web.json_response(data | _session(holder) if name == "pulse" else data)

    async def _export(self, request: web.Request) -> web.Response:
        self._guard.admit(request)
        if request.match_info["form"] == "csv":
            # Without the mark, Excel would not read it as UTF-8.
            return web.Response(text="\ufeff" + as_csv(self._database.actions), content_type="text/csv")
        lines = "".join(f"{action.model_dump_json()}\n" for action in self._database.actions)
        return web.Response(text=lines, content_type="application/jsonl")

    async def _act(self, request: web.Request) -> web.Response:
        self._guard.admit(request)
        asked = REQUEST.validate_json(await request.read())
        # Again, as the body may have been held back until the token's end.
        holder = self._guard.admit(request)
        action = await asyncio.to_thread(lambda: perform(asked, holder.name, self._database, self._connect()))
        log.info("action", by=action.by, id=action.id, what=action.describe())
        return web.json_response({"id": action.id, "text": action.describe()})


def _session(holder: Holder) -> Json:
    soon = holder.time_left < _WARN_OF_EXPIRY
    notice = f"Your token expires at {utc(holder.expires.timestamp())}." if soon else None
    return holder.model_dump(mode="json", include={"name", "role", "expires"}) | {"notice": notice}
