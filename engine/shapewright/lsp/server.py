"""Answers the Language Server Protocol's messages."""

from __future__ import annotations

import asyncio
import gc
import logging
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, Final

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.uris import from_fs_path, to_fs_path

from shapewright.errors import InputError, RuleError
from shapewright.language import syntax as s
from shapewright.language.format import formatted
from shapewright.language.syntax.parser import written
from shapewright.language.syntax.source import Fault, Lint, Place, Source
from shapewright.lsp import navigation
from shapewright.lsp.completion import completions
from shapewright.lsp.descriptions import described
from shapewright.lsp.diagnostics import Diagnoser
from shapewright.lsp.occurrences import Occurrence, occurrence_at
from shapewright.lsp.outline import outline
from shapewright.lsp.positions import Text
from shapewright.lsp.workspace import Document, Key, Workspace, key_of

_PAUSE: Final = 0.005
"""Seconds before diagnostics, in which the edits that are already waiting are taken in."""


class Server(LanguageServer):
    def __init__(self) -> None:
        # With ranges, pygls would misplace an edit that follows a form feed or U+2028.
        super().__init__("shapewright", version("shapewright"), lsp.TextDocumentSyncKind.Full)
        self.files, self.diagnoser = Workspace(), Diagnoser()
        self.opened: dict[Key, tuple[str, Text]] = {}
        """Each open file's URI, as the client spells it, and its text."""
        self.was_shut_down = False
        self._published: dict[Key, Document] = {}
        self._timer: asyncio.TimerHandle | None = None

    def hold(self, uri: str, text: str | None) -> None:
        """Takes in the text of an open file, or None when it is closed."""
        key = _key(uri)
        self._published.pop(key, None)
        if text is not None:
            self.opened[key] = uri, Text(text, self.workspace.position_codec)
            self.files.unsaved[key] = text
        elif self.opened.pop(key, None):
            del self.files.unsaved[key]
            self.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(uri, []))
        self.refresh()

    def refresh(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(_PAUSE, self._publish)

    def _publish(self) -> None:
        """The edited files come first, and then those whose imports have changed."""
        for key in sorted(self.opened, key=self._published.__contains__):
            document, uri = self.files.document(key), self.opened[key][0]
            if self._published.get(key) is not document:
                self._published[key] = document
                found = [self._diagnostic(fault) for fault in self.diagnoser.faults(document)]
                number = self.workspace.get_text_document(uri).version
                params = lsp.PublishDiagnosticsParams(uri, found, number)
                self.text_document_publish_diagnostics(params)

    def _diagnostic(self, fault: Fault) -> lsp.Diagnostic:
        severity, related, other = lsp.DiagnosticSeverity, [], fault.related
        while other:
            location = self.location((other.source, other.at))
            related.append(lsp.DiagnosticRelatedInformation(location, other.message))
            other = other.related
        return lsp.Diagnostic(
            self.text(fault.source).range(fault.at),
            fault.message,
            severity.Warning if isinstance(fault, Lint) else severity.Error,
            source="shapewright",
            related_information=related or None,
        )

    def document(self, params: Any) -> Document:
        try:
            return self.files.document(_key(params.text_document.uri))
        except RuleError as error:
            raise _refusal(error) from None

    def cursor(self, params: Any) -> tuple[Document, s.Span]:
        document = self.document(params)
        return document, self.text(document.source).point(params.position)

    def text(self, source: Source) -> Text:
        if opened := self.opened.get(key_of(source)):
            return opened[1]
        return Text(source.text, self.workspace.position_codec)

    def location(self, place: Place) -> lsp.Location:
        key = key_of(place[0])
        uri = self.opened[key][0] if key in self.opened else from_fs_path(str(key))
        return lsp.Location(uri or str(key), self.text(place[0]).range(place[1]))

    def uses(self, document: Document, of: Occurrence) -> navigation.Uses:
        """They are looked for in the workspace, and beside the file and those that it imports."""
        uris = [self.workspace.root_uri, *[each.uri for each in self.workspace.folders.values()]]
        trees = [key for key in map(_key, filter(None, uris)) if isinstance(key, Path)]
        near = [each.source for each in (document, *document.imported) if not each.unit.is_shipped]
        beside = [path for each in near if each.folder for path in each.folder.glob("*.shp")]
        return navigation.Uses(self.files, [*trees, *beside], document, of)


def _key(uri: str) -> Key:
    path = to_fs_path(uri)
    return Path(path).resolve() if path else uri


def _refusal(error: InputError) -> JsonRpcException:
    return JsonRpcException(str(error), lsp.LSPErrorCodes.RequestFailed)


server = Server()


def serve() -> int:
    """Runs until the client leaves, and gives the exit status that the protocol asks for."""
    # pygls would log each refusal with a traceback, as if it were a crash.
    logging.getLogger("pygls.protocol.json_rpc").addFilter(
        lambda record: not (record.exc_info and record.exc_info[0] is JsonRpcException)
    )
    # The protocol's classes are many and last, so the cycle collector need not walk them again.
    gc.freeze()
    server.start_io()
    return 0 if server.was_shut_down else 1


@server.feature(lsp.SHUTDOWN)
def _shut_down(_params: None) -> None:
    server.was_shut_down = True


@server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)
def _opened(params: lsp.DidOpenTextDocumentParams) -> None:
    server.hold(params.text_document.uri, params.text_document.text)


@server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)
def _changed(params: lsp.DidChangeTextDocumentParams) -> None:
    for change in params.content_changes:
        server.hold(params.text_document.uri, change.text)


@server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)
def _closed(params: lsp.DidCloseTextDocumentParams) -> None:
    server.hold(params.text_document.uri, None)


@server.feature(lsp.TEXT_DOCUMENT_DID_SAVE)
def _saved(_params: lsp.DidSaveTextDocumentParams) -> None:
    server.refresh()


@server.feature(lsp.TEXT_DOCUMENT_HOVER)
def _hover(params: lsp.HoverParams) -> lsp.Hover | None:
    document, point = server.cursor(params)
    found = occurrence_at(document, point)
    if not found or not (description := described(document, found)):
        return None
    contents = lsp.MarkupContent(lsp.MarkupKind.Markdown, description.markdown)
    return lsp.Hover(contents, server.text(document.source).range(found.at))


@server.feature(lsp.TEXT_DOCUMENT_DEFINITION)
def _definition(params: lsp.DefinitionParams) -> lsp.Location | None:
    place = navigation.definition(*server.cursor(params))
    return place and server.location(place)


@server.feature(lsp.TEXT_DOCUMENT_REFERENCES)
def _references(params: lsp.ReferenceParams) -> list[lsp.Location]:
    document, point = server.cursor(params)
    if not (found := occurrence_at(document, point)):
        return []
    left_out = None if params.context.include_declaration else found.origin
    return [server.location(p) for p in server.uses(document, found).places if p != left_out]


@server.feature(lsp.TEXT_DOCUMENT_PREPARE_RENAME)
def _prepare_rename(params: lsp.PrepareRenameParams) -> lsp.Range:
    document, point = server.cursor(params)
    try:
        return server.text(document.source).range(navigation.renameable(document, point).at)
    except InputError as error:
        raise _refusal(error) from None


@server.feature(lsp.TEXT_DOCUMENT_RENAME)
def _rename(params: lsp.RenameParams) -> lsp.WorkspaceEdit:
    document, point = server.cursor(params)
    try:
        uses = server.uses(document, navigation.renameable(document, point))
        name = uses.renamed(params.new_name)
    except InputError as error:
        raise _refusal(error) from None
    changes: dict[str, list[lsp.TextEdit]] = {}
    for location in map(server.location, uses.places):
        changes.setdefault(location.uri, []).append(lsp.TextEdit(location.range, name))
    return lsp.WorkspaceEdit(changes)


@server.feature(lsp.TEXT_DOCUMENT_COMPLETION, lsp.CompletionOptions(trigger_characters=["."]))
def _completion(params: lsp.CompletionParams) -> lsp.CompletionList:
    document, point = server.cursor(params)
    items = [
        lsp.CompletionItem(
            item.name,
            kind=item.kind,
            detail=item.detail or None,
            documentation=item.comment or None,
            sort_text=f"{rank:04}",
            insert_text=None if item.kind is item.kind.Keyword else written(item.name),
        )
        for rank, item in enumerate(completions(server.files, document.source, point))
    ]
    return lsp.CompletionList(False, items)


@server.feature(lsp.TEXT_DOCUMENT_FORMATTING)
def _formatting(params: lsp.DocumentFormattingParams) -> Sequence[lsp.TextEdit]:
    source = server.document(params).source
    try:
        canonical = formatted(source)
    except RuleError:
        # The diagnostics show why, and a file is often formatted whenever it is saved.
        return []
    text = server.text(source)
    edit = lsp.TextEdit(text.whole, canonical.replace("\n", text.newline))
    return [] if edit.new_text == text.text else [edit]


@server.feature(lsp.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
def _symbols(params: lsp.DocumentSymbolParams) -> Sequence[lsp.DocumentSymbol]:
    document = server.document(params)
    return outline(document, server.text(document.source))


@server.feature(lsp.TEXT_DOCUMENT_INLAY_HINT)
def _hints(params: lsp.InlayHintParams) -> Sequence[lsp.InlayHint]:
    document, hints = server.document(params), []
    text = server.text(document.source)
    for at, ending in server.diagnoser.hints(document):
        end = text.range(at).end
        if params.range.start.line <= end.line <= params.range.end.line:
            edit = lsp.TextEdit(lsp.Range(end, end), ending)
            hints.append(lsp.InlayHint(end, ending.strip(), text_edits=[edit], padding_left=True))
    return hints
