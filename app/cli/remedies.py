"""The service words a remedy in routes, fields and headers. Here it becomes commands and flags."""

import re

from tellwhy.errors import PROMOTING_REQUEST

_FLAGS = {"features": "feature", "types": "type", "params": "param", "evaluation.dataset": "test"}
_SAME_NAME = "exclude|costs|coverage|metric|task|target|group_by|time_by|seed"
_READ_OPTIONS = (
    "format|encoding|delimiter|quote|header|header_rows|skip_rows|skip_footer|decimal|date_order"
    "|percent|missing|default_missing|merge_spellings|sheet|folder|label_from"
)
_FIELD = re.compile(rf"`({'|'.join(_FLAGS)}|{_SAME_NAME})`")
_PHRASES = [
    (r"Send `Authorization: Bearer KEY`.*", "Put the key in TELLWHY_API_KEY."),
    (r"or give its URL", "or give --url"),
    (PROMOTING_REQUEST, r"run `tellwhy promote \2 \1`"),
    (r'"force": true', "--force"),
    (r'"if_better"', "--if-better"),
    (r"GET /v1/models/([\w-]+)/versions", r"`tellwhy models \1`"),
    (r"GET /v1/(models|jobs)\b(?!/)", r"`tellwhy \1`"),
    (r"GET /v1/keys", "`tellwhy keys list`"),
    (r"/v1/auto/jobs", "--algorithm auto"),
    (r"Large tables go to POST /v1/datasets", "Large tables go to `tellwhy score`"),
    (r"([Uu]se) a scoring job", r"\1 `tellwhy score`"),
    (r'send "task": "(\w+)"', r"add --task \1"),
    (r"send null if its value is missing", "add it as FEATURE= if its value is missing"),
    (r", or null if it is missing", ", or nothing after the = if it is missing"),
    (rf"\b([Ss]et|and|or) ({_READ_OPTIONS})=", r"\1 --read \2="),
    (r"Set skip_rows if", "Set --read skip_rows=N if"),
]


def in_flags(message: str) -> str:
    for pattern, replacement in _PHRASES:
        message = re.sub(pattern, replacement, message)
    return _FIELD.sub(
        lambda field: f"--{_FLAGS.get(field[1], field[1])}".replace("_", "-"), message
    )
