"""The page at `/`, which is the same for everyone, and the way to it from a report's link."""

import re

from fastapi import APIRouter, Request, Response
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from relief_service.http.prefix import route_path
from relief_service.pages.rendering import APP_POLICY, html_response, render

_REPORT = re.compile(r"/v1/((?:jobs|monitors)/\w+)/report")

router = APIRouter()


@router.get("/")
def get_home(request: Request) -> Response:
    return html_response(render("app.html", prefix=request.scope["root_path"]), APP_POLICY)


class ReportLinks:
    """A browser that follows a link sends no key. The application can ask for one."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._app(scope, receive, send)
        except HTTPException as error:
            request, report = Request(scope), _REPORT.fullmatch(route_path(scope))
            from_browser = "text/html" in request.headers.get("accept", "")
            if not (error.status_code == 401 and report and from_browser):
                raise
            query = f"?{request.query_params}" if request.query_params else ""
            response = html_response(render("onward.html", address=f"../../../#{report[1]}{query}"))
            response.status_code = error.status_code
            response.headers.update(error.headers or {})
            await response(scope, receive, send)
