"""A docs page: Swagger UI, with the changes in `docs_page.js` and `docs_page.css`."""

from html import escape
from pathlib import Path
from string import Template

from starlette.responses import HTMLResponse

_STYLE = Path(__file__).with_suffix(".css").read_text("utf-8")
_SCRIPT = Path(__file__).with_suffix(".js").read_text("utf-8")
_PAGE = Template("""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>$title</title>
<link rel="icon" href="$files/favicon.png">
<link rel="stylesheet" href="$files/swagger-ui.css">
<style>$style</style>
<div id="docs" data-expansion="$expansion"></div>
<script src="$files/swagger-ui-bundle.js"></script>
<script>$script</script>
</html>
""")


def docs_page(title: str, files_link: str, *, is_unfolded: bool = False) -> HTMLResponse:
    """The page of the `openapi.json` that stands beside it."""
    page = _PAGE.substitute(
        title=escape(title),
        files=escape(files_link),
        expansion="full" if is_unfolded else "list",
        style=_STYLE,
        script=_SCRIPT,
    )
    return HTMLResponse(page)
