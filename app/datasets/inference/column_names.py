"""What a column's name says of its values: that they are ids, codes, people, times or amounts."""

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|#|[^\W\d_A-Za-z]+")
_ID = "id|uid|uuid|guid|pid|mrn|编号|工号|学号"
_CODE = "code|sku|zip|zipcode|postcode|postalcode|plz|pincode|fips|邮编|邮政编码"
_NUMBER = "no|nr|num|number|key|#"
_SUBJECT = (
    "customer|cust|client|patient|user|subject|participant|member|account|person|employee|student|"
    "player|speaker|driver|household|device|machine|session|visitor|respondent|客户|用户|患者|病人"
)
_RECORD = "row|record|order|invoice|transaction|ticket|case|serial|policy|loan|sample|item"
_PLACE_OR_PRODUCT = (
    "merchant|vendor|seller|store|shop|branch|brand|product|item|sku|model|zip|zipcode|postcode|"
    "postal|city|town|county|state|region|country|area|location|station|商户|门店|邮编"
)
_TIME = "time|timestamp|date|day|week|month|year|period|epoch|step"
_QUANTITY = (
    "hour|minute|second|age|duration|dose|dosage|concentration|amount|price|size|weight|mass|"
    "volume|length|height|depth|distance|angle|speed|temp|temperature|pressure|load|voltage|"
    "frequency|wavelength"
)
_UNIT = "mg|kg|ml|nm|mm|cm|km|ms|sec|min|hz|rpm|ppm|pct|percent"


def _matches(pattern: str, name: str) -> bool:
    """Against the name's words, in lower case and with one space between them."""
    return bool(re.fullmatch(pattern, " ".join(_WORD.findall(name)).lower()))


def names_subject(name: str) -> bool:
    """Someone who may have several rows: `customer_id`, `subject#`; not `customer_age`."""
    suffix = f"(?: ?(?:{_ID}|{_NUMBER}|code|name))"
    return _matches(f"(?:.* )?(?:{_SUBJECT}){suffix}|{_SUBJECT}|mrn|pid", name)


def names_code(name: str) -> bool:
    """Integers that stand for things: `store_id`, `ZIP`; not `paid` or `lines_of_code`."""
    last_word = f"(?:.* )?(?<!of )(?:{_ID}|{_CODE})|id .*|.*编号"
    compound = f"(?:{_RECORD}|{_PLACE_OR_PRODUCT})(?:id| ?(?:{_NUMBER}))"
    return _matches(f"{last_word}|{compound}", name) or names_subject(name)


def names_id(name: str) -> bool:
    return names_code(name) and not names_place_or_product(name)


def names_row_number(name: str) -> bool:
    """Only if no value repeats: `NO` may be nitric oxide."""
    return _matches(f"{_NUMBER}|index|row|unnamed|序号", name)


def names_place_or_product(name: str) -> bool:
    """Something whose known values will go on occurring after training."""
    return _matches(f"(?:.* )?(?:{_PLACE_OR_PRODUCT})(?:id|code| .*)?", name)


def names_time(name: str) -> bool:
    return _matches(f"(?:{_TIME})(?: (?:{_NUMBER}|index|id))?|.*timestamp|unix time", name)


def names_quantity(name: str) -> bool:
    """A time, or something that an experiment may raise in even steps: `dose`, `Caffeine (mg)`."""
    return _matches(f"(?:.* )?(?:{_TIME}|{_QUANTITY}|{_UNIT})s?(?: .*)?", name) or names_time(name)


def names_birth(name: str) -> bool:
    return _matches(".*(?:birth|born|出生|生日).*|(?:.* )?dob", name)
