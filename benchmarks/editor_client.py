"""Drives `shapewright lsp` as an editor does, over standard input and output."""

import asyncio
import re
import sys
from collections import defaultdict

from lsprotocol import types
from pygls.lsp.client import LanguageClient

COMMAND = (sys.executable, "-c", "from shapewright.cli import main; main()")
PATIENCE = 120


class Editor(LanguageClient):
    def __init__(self, root, encoding="utf-16"):
        super().__init__("editor", "1")
        self.texts, self.versions, self.complaints = {}, defaultdict(int), []
        self._published = defaultdict(asyncio.Queue)
        self._runner = asyncio.Runner()

        @self.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def published(params):
            self._published[params.uri].put_nowait(params)

        @self.feature(types.WINDOW_SHOW_MESSAGE)
        def shown(params):
            self.complaints.append(params.message)

        self._run(self.start_io, *COMMAND, "lsp", "--stdio")
        self.pid = self._server.pid
        general = types.GeneralClientCapabilities(position_encodings=[encoding])
        params = types.InitializeParams(
            types.ClientCapabilities(general=general), root_uri=root.as_uri()
        )
        self.capabilities = self._run(self.initialize_async, params).capabilities
        self._notify(self.initialized, types.InitializedParams())

    def _run(self, function, *arguments):
        async def waited():
            return await asyncio.wait_for(function(*arguments), PATIENCE)

        return self._runner.run(waited())

    def _notify(self, method, params):
        async def sent():
            method(params)
            await asyncio.sleep(0)

        self._run(sent)

    def leave(self):
        """The server's exit status, and what it wrote to standard error."""
        self._run(self.shutdown_async, None)
        self._notify(self.exit, None)
        errors = self._run(self._server.stderr.read)
        self._run(self.stop)
        self._runner.close()
        return self._server.returncode, errors.decode()

    def write(self, uri, text):
        """Opens or changes a file, and gives its diagnostics."""
        self.versions[uri] += 1
        if uri in self.texts:
            document = types.VersionedTextDocumentIdentifier(self.versions[uri], uri)
            changes = [types.TextDocumentContentChangeWholeDocument(text)]
            params = types.DidChangeTextDocumentParams(document, changes)
            self._notify(self.text_document_did_change, params)
        else:
            item = types.TextDocumentItem(uri, "shp", self.versions[uri], text)
            self._notify(self.text_document_did_open, types.DidOpenTextDocumentParams(item))
        self.texts[uri] = text
        return self.diagnostics(uri, self.versions[uri])

    def diagnostics(self, uri, version):
        """The next that come for this version of a file."""
        while (params := self._run(self._published[uri].get)).version != version:
            pass
        return list(params.diagnostics)

    def close(self, uri):
        del self.texts[uri]
        params = types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(uri))
        self._notify(self.text_document_did_close, params)
        return self.diagnostics(uri, None)

    def ask(self, method, uri, **fields):
        method = f"textDocument/{method}"
        params = types.METHOD_TO_TYPES[method][2]
        params = params(text_document=types.TextDocumentIdentifier(uri), **fields)
        return self._run(self.protocol.send_request_async, method, params)


def position(text, offset):
    """In UTF-16 code units."""
    *above, line = re.split(r"\r\n|\n", text[:offset])
    return types.Position(len(above), len(line.encode("utf-16-le")) // 2)


def offset(text, position):
    lines = re.findall(r"[^\n]*\n?", text)
    start = lines[position.line].encode("utf-16-le")[: 2 * position.character]
    return sum(map(len, lines[: position.line])) + len(start.decode("utf-16-le"))
