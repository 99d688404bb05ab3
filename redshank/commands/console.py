"""`redshank console`: the web console, and its tokens."""

from typing import Annotated

import typer

from redshank.commands.options import Brokers, Config, new_app
from redshank.commands.service_options import MonitoringPort
from redshank.console.tokens import Role, Tokens
from redshank.output.terminal import print_columns
from redshank.settings import load_settings
from redshank_core.kafka.readiness import run_kafka_service
from redshank_core.phrases import utc

app, token_app = new_app(), new_app()
app.add_typer(token_app, name="token", help="Add, list and revoke tokens. A running console notices at once.")
Name = Annotated[str, typer.Argument(metavar="NAME", help="Whose it is. Their actions are logged under it.")]


@app.callback(invoke_without_command=True)
def console(
    context: typer.Context,
    brokers: Brokers = None,
    host: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Default: 127.0.0.1.")] = None,
    port: Annotated[int | None, typer.Option("--port", metavar="PORT", help="Default: 8470.")] = None,
    monitoring_port: MonitoringPort = None,
    config: Config = None,
) -> None:
    """Serve incidents, devices, the fleet and the models as a web page. The first start makes a token."""
    if context.invoked_subcommand:
        context.obj = config
        return
    settings = load_settings(
        config,
        kafka={"brokers": brokers},
        console={"host": host, "port": port},
        monitoring={"port": monitoring_port},
    )
    # The token commands do without the web server.
    from redshank.console.run import run_console

    with run_kafka_service("console", settings.monitoring, settings.kafka) as service:
        run_console(service, settings)


@token_app.command()
def add(
    context: typer.Context,
    name: Name,
    role: Annotated[
        Role, typer.Option(case_sensitive=False, help="An operator may give feedback.")
    ] = Role.VIEWER,
    days: Annotated[float | None, typer.Option(help="How long it lasts. Default: 90.")] = None,
    config: Config = None,
) -> None:
    """Print a new token. Only its hash is kept."""
    print(_tokens(context, config, days).add(name, role))


@token_app.command("list")
def list_tokens(context: typer.Context, config: Config = None) -> None:
    """Show each token's name, role and expiry."""
    tokens = _tokens(context, config)
    tokens.date_undated()
    rows = [
        (each.name, each.role, utc(each.expires.timestamp()), "expired" if each.expired else "valid")
        for each in tokens.holders()
    ]
    print_columns(("NAME", "ROLE", "EXPIRES", "STATE"), rows)


@token_app.command()
def revoke(context: typer.Context, name: Name, config: Config = None) -> None:
    """Make a token useless."""
    _tokens(context, config).revoke(name)


def _tokens(context: typer.Context, config: Config, days: float | None = None) -> Tokens:
    settings = load_settings(config or context.obj, console={"token_days": days}).console
    return Tokens(settings.folder, settings.token_days)
