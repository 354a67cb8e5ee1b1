"""The page's HTTP routes. Each runs in a worker thread, so a slow one holds up no other."""

import gzip
import mimetypes
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from fastapi import Body, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse, Response
from fastapi.staticfiles import StaticFiles
from pydantic import Field

from ell_annotator import pictures
from ell_annotator.backend import Command, UnavailableError
from ell_annotator.desk import Desk
from ell_annotator.edits import Edit, Spread
from ell_annotator.guard import Access, Guard
from ell_core.errors import EllError

STATIC = Path(__file__).parent / "static"

Name = Annotated[str, Body(embed=True)]


def create_app(desk: Desk, access: Access) -> FastAPI:
    """Refusals are one line of plain text: 4xx for good, 503 until the stack is back."""
    app = FastAPI(openapi_url=None)
    app.add_middleware(Guard, access=access)
    app.add_exception_handler(EllError, _refusal)
    app.add_exception_handler(OSError, _refusal)
    app.add_exception_handler(RequestValidationError, _refusal)
    _add_run_routes(app, desk)
    _add_sheet_routes(app, desk)
    mimetypes.add_type("text/javascript", ".js")  # browsers refuse modules of any other type
    # colcon's --symlink-install leaves links here.
    app.mount("/", StaticFiles(directory=STATIC, html=True, follow_symlink=True))
    return app


def _add_run_routes(app: FastAPI, desk: Desk) -> None:
    @app.get("/api/state")
    def state(after: str = "") -> Response:
        return JSONResponse(desk.state(after))

    @app.get("/api/live")
    def live() -> Response:
        return JSONResponse(desk.live())

    @app.post("/api/run", status_code=204)
    def run(command: Annotated[Command, Body(embed=True)]) -> None:
        desk.backend.command(command)

    @app.post("/api/finish", status_code=204)
    def finish() -> None:
        desk.finish_review()

    @app.post("/api/classes")
    def add_class(name: Name) -> dict[str, Any]:
        desk.backend.add_class(name)
        desk.touch()
        desk.announce()
        return {"id": desk.backend.classes.id_of(name)}

    @app.post("/api/classes/{class_id}", status_code=204)
    def rename_class(class_id: Annotated[int, Field(ge=0, le=255)], name: Name) -> None:
        desk.backend.rename_class(class_id, name)
        desk.announce()


def _add_sheet_routes(app: FastAPI, desk: Desk) -> None:
    @app.get("/api/sheets/{key}/photo")
    def photo(key: str) -> Response:
        return Response(pictures.photo(desk.sheet(key).frame.rgb), media_type="image/png")

    @app.get("/api/sheets/{key}/thumbnail")
    def thumbnail(key: str) -> Response:
        sheet, side_px = desk.sheet(key), pictures.THUMBNAIL_SIDE_PX
        jpeg = pictures.preview(sheet.frame.rgb, sheet.labels, desk.backend.classes, side_px)
        return Response(jpeg, media_type="image/jpeg")

    @app.get("/api/sheets/{key}/marks")
    def marks(key: str) -> Response:
        sheet = desk.sheet(key)
        included = {"X-Edits": " ".join(sheet.nonces)}  # read first, so that the marks have them
        return _bytes_per_pixel(desk.backend.classes.encode(sheet.labels), included)

    @app.get("/api/sheets/{key}/guess")
    def guess(key: str) -> Response:
        name, labels = desk.guess(key)
        return _bytes_per_pixel(desk.backend.classes.encode(labels), {"X-Guess": name})

    @app.post("/api/sheets/{key}/surface")
    def surface(key: str, spread: Spread) -> Response:
        """What a click would paint; changes nothing."""
        desk.touch()
        return _bytes_per_pixel(desk.sheet(key).region(spread))

    @app.post("/api/sheets/{key}/edits", status_code=204)
    def edit(key: str, edit: Annotated[Edit, Body()]) -> None:
        desk.edit(key, edit)


def _bytes_per_pixel(image: np.ndarray, headers: dict[str, str] | None = None) -> Response:
    """Raw rows, since a browser may shift the values of a PNG when it decodes one."""
    return Response(
        gzip.compress(image.tobytes(), 1),
        media_type="application/octet-stream",
        headers={"Content-Encoding": "gzip", **(headers or {})},
    )


def _refusal(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        text = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    else:
        text = str(error)
    status = 503 if isinstance(error, UnavailableError | OSError) else 422
    return PlainTextResponse(text.encode(errors="replace"), status)
