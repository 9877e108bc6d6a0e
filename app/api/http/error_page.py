"""An error as a page, for someone who opened an address in a browser."""

from html import escape
from string import Template

_PAGE = Template("""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>$title</title>
<style>
body { max-width: 36rem; margin: 4rem auto; padding: 0 1rem; color: #1f2933; }
body { font: 17px/1.55 system-ui, sans-serif; overflow-wrap: break-word; }
small { color: #5f6b76; }
</style>
<h1>$title</h1>
<p>$detail</p>
<p><a href="$root/">Front page</a> · <a href="$root/docs">API docs</a></p>
<small>$reference</small>
</html>
""")


def error_page(title: str, detail: str, reference: str, root_path: str) -> str:
    texts = {"title": title, "detail": detail, "reference": reference, "root": root_path}
    return _PAGE.substitute({name: escape(text) for name, text in texts.items()})
