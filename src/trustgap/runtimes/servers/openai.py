"""Any OpenAI-compatible server, named as http://host:port/v1#MODEL."""

from trustgap.runtimes.servers.compatible import Compatible
from trustgap.runtimes.servers.listing import look_up
from trustgap.runtimes.servers.llama_server import LlamaServer, properties_of
from trustgap.runtimes.servers.remote import Home


def _connect(source: str) -> Compatible:
    listing = look_up(source)
    properties = listing.connection.wait(properties_of(listing))
    server = LlamaServer(listing, properties) if properties else Compatible(listing)
    listing.connection.wait(server.get_acquainted())
    return server


_HOME = Home(_connect)
find, is_intact, start = _HOME.find, _HOME.is_intact, _HOME.start
