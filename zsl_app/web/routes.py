"""What the page can ask for. A photo is asked for by its number, and is sent as pixels that zsl has decoded."""

import json
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from zsl_app.classes.work import Class
from zsl_app.outputs import page, thumbnails
from zsl_app.web import finishing
from zsl_app.web.session import Session
from zsl_common.errors import ZslError
from zsl_common.safe_text import for_terminal

_SIDES = {"small": 360, "large": 8192}


def routes(session: Session) -> list[Route]:
    library = session.library

    def front(_: Request) -> Response:
        about = page.photos(library.paths) | {
            "file": for_terminal(str(session.path)),
            "destination": for_terminal(f"{Path(library.folders[0])} sorted"),
            "passedOver": for_terminal(library.passed_over),
        }
        before, after = page.around(live=True)
        return HTMLResponse(before + page.as_json(about) + after)

    def news(request: Request) -> Response:
        return Response(session.board.since(request.path_params["revision"]), media_type="application/json")

    def picture(request: Request) -> Response:
        photo, side = request.path_params["photo"], _SIDES.get(request.path_params["size"])
        found = side and photo < len(library.paths) and thumbnails.of_file(library.paths[photo], side)
        if not found:
            return PlainTextResponse("There is no such picture.", 404)
        return Response(found, headers={"cache-control": "private, max-age=3600"}, media_type="image/jpeg")

    def numbers(photos: Any) -> list[int]:
        if not all(type(photo) is int and 0 <= photo < len(library.paths) for photo in photos):
            raise ValueError("no such photo")
        return list(photos)

    def change(asked: Any) -> object:
        classes = {str(it.pop("key")): Class.parse(it) for it in asked.get("classes", ())}
        corrections = dict(asked.get("corrections", ()))
        numbers(corrections)
        return session.change(classes, corrections, dict(asked.get("switches", {})))

    def search(asked: Any) -> object:
        with session.finder() as finder:
            return finder.like(numbers(asked["like"])) if "like" in asked else finder.by_words(str(asked["text"]))

    actions: dict[str, Callable[[Any], object]] = {
        "change": change,
        "search": search,
        "csv": lambda _: finishing.csv(session),
        "sort": lambda asked: finishing.sort(session, str(asked["folder"]), link=bool(asked.get("link"))),
        "sidecars": lambda _: finishing.sidecars(session),
    }
    return [
        Route("/", front),
        Route("/news/{revision:int}", news),
        Route("/{size}/{photo:int}", picture),
        *(Route(f"/{name}", _endpoint(action), methods=["POST"]) for name, action in actions.items()),
    ]


def _endpoint(action: Callable[[Any], object]) -> Callable[[Request], Awaitable[Response]]:
    """JSON in. JSON or a file out, or else a message for the user."""

    async def endpoint(request: Request) -> Response:
        try:
            answer = await run_in_threadpool(action, json.loads(await request.body()))
        except ZslError as error:
            message = str(error)
        except OSError as error:
            message = f"{error.filename or 'A file'}: {error.strerror}. Check its permissions and the free space."
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            message = f"zsl did not understand that ({error}). Reload the page."
        else:
            if isinstance(answer, bytes):
                return Response(answer, media_type="application/octet-stream")
            return Response(page.as_json(answer), media_type="application/json")
        return PlainTextResponse(for_terminal(message), 400)

    return endpoint
