import os
import webbrowser
from contextlib import suppress
from pathlib import Path

import click

from lrsplice.cli import options
from lrsplice.cli.console import say
from lrsplice.viewer.options import PORT


@click.command(
    cls=options.ListingCommand,
    epilog=options.examples("view results --open", "view study --results usage.tsv leafcutter.tsv"),
)
@click.argument("folder", type=options.PATH)
@click.option("--results", type=options.PATH, multiple=True, metavar="FILE...", help="Tables of test or import.")
@click.option("--annotation", type=options.PATH, metavar="GTF", help="Marks junctions as annotated or novel.")
@click.option("--open", "browse", is_flag=True, help="Open the viewer in your browser.")
@options.option(PORT, "Where to listen.  [default: the first free one from 8765]")
@click.option("--share", is_flag=True, help="Let other computers in, if they have the token in the printed link.")
@click.option("--token", is_flag=True, help="Ask for a token on this computer too, as when others can log in to it.")
@click.option(
    "--host", metavar="ADDRESS", help="The address to listen on.  [default: 127.0.0.1; with --share, all addresses]"
)
def command(
    folder: Path,
    results: tuple[Path, ...],
    annotation: Path | None,
    browse: bool,
    port: int | None,
    share: bool,
    token: bool,
    host: str | None,
) -> None:
    """Browse genes, events and isoforms in a web browser. Nothing is changed, and nothing loads from the network.

    FOLDER is one that run, quantify or discover wrote. The token is random, or LRSPLICE_TOKEN if that is set.
    """
    from lrsplice.viewer.access import LOOPBACK, is_loopback
    from lrsplice.viewer.launch import view

    host = host or ("0.0.0.0" if share else LOOPBACK)
    secret = (share or (token and is_loopback(host))) and (os.environ.get("LRSPLICE_TOKEN") or True)
    with view(folder, results=results, annotation=annotation, host=host, port=port, token=secret) as viewer:
        if not is_loopback(host):
            say("Anyone who has this link can see the data. It is not encrypted: share it within a trusted network.")
        say(f"The viewer is at {viewer.url}\nPress Ctrl-C to stop it.")
        if browse:
            webbrowser.open(viewer.url)
        with suppress(KeyboardInterrupt):
            viewer.wait()
