"""Export and import. Both stream, so neither uses the JSON body that other routes do."""

import hashlib
import shutil
import tempfile
from typing import Any

from django.http import StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from typing_extensions import TypedDict

from lorecore import limits, long_work
from lorecore.long_work import Line
from memory import access
from memory.api.endpoints import PROBLEM, Endpoint, SubjectEndpoint, checked_query
from memory.api.export_inputs import checked_rows
from memory.api.inputs import Input, Name
from memory.api.parsing import check_length, length_of
from memory.api.problems import CONTENT_TYPE
from memory.api.schema import reply_schema
from memory.portability import exporting
from memory.portability.exporting import JSON_LINES
from memory.write.importing import import_rows
from permissions.roles import Role

PROBLEMS: Any = {("default", CONTENT_TYPE): PROBLEM}


class ScopeQuery(Input):
    scope = Name(required=False)


class ImportedShape(TypedDict):
    """The counts cover memories, messages and documents."""

    added: int
    skipped: int


class Export(SubjectEndpoint):
    @extend_schema(
        summary="Export the records that you can see in a scope, or those of one subject",
        parameters=[ScopeQuery],
        responses={(200, JSON_LINES): OpenApiTypes.BINARY, **PROBLEMS},
    )
    def get(self, request: Request) -> StreamingHttpResponse:
        actor: Any = request.auth
        query = checked_query(request, ScopeQuery)
        actor = self.about(actor, {}, query)
        scope = access.get_scope(actor, query.get("scope"))
        return StreamingHttpResponse(exporting.begin(actor, scope), content_type=JSON_LINES)


class Import(Endpoint):
    @extend_schema(
        summary="Import an export. Sending it again adds nothing",
        parameters=[ScopeQuery],
        request={JSON_LINES: OpenApiTypes.BINARY},
        responses={200: OpenApiResponse(reply_schema(ImportedShape), "Imported"), **PROBLEMS},
    )
    def post(self, request: Request) -> Response:
        actor: Any = request.auth
        label = checked_query(request, ScopeQuery).get("scope")
        access.get_scope(actor, label, need=Role.ADMIN)
        is_chunked = "Transfer-Encoding" in request.headers
        check_length(request, limits.BODY_BYTES if is_chunked else limits.EXPORT_BYTES)
        long_work.move_if(Line.IMPORT, lambda: length_of(request) > long_work.MOST_CHARACTERS)
        with tempfile.TemporaryFile() as file:
            shutil.copyfileobj(request, file)
            file.seek(0)
            file_hash = hashlib.file_digest(file, "sha256").hexdigest()
            rows = checked_rows(file)
            return Response(
                vars(import_rows(actor=actor, scope=label, rows=rows, file_hash=file_hash))
            )
