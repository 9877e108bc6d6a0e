"""Configuration, from `TELLWHY_*` variables."""

import re
from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from app.datasets.options import Limits
from models.core.compute.resources import memory_bytes

MEBIBYTE = 1 << 20


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(
        env_prefix="TELLWHY_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    database_url: SecretStr = Field(
        SecretStr("sqlite:///tellwhy.db"),
        description="The database, as `sqlite:///PATH` or `postgresql://…`.",
    )
    api_key: SecretStr | None = Field(
        None, description="An admin key. Setting it makes keys required, and it is not stored."
    )
    root_path: str = Field(
        "", description="The path under which a proxy serves Tellwhy, such as `/ml`."
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="How much is logged: `debug`, `info`, `warning` or `error`."
    )
    max_json_bytes: PositiveInt = Field(
        16 * MEBIBYTE,
        description="The largest JSON body other than a prediction's, such as a job with its rows.",
    )
    max_predict_bytes: PositiveInt = Field(
        128 * MEBIBYTE, description="The largest body of a prediction request."
    )
    max_predict_rows: PositiveInt = Field(
        100_000,
        description="The most rows in one prediction request. A model with over 100 classes takes "
        "proportionally fewer.",
    )
    max_explained_rows: PositiveInt = Field(
        10_000,
        description="The most rows in one request with `explain`. A model with over 30 features "
        "takes proportionally fewer.",
    )
    max_reply_bytes: PositiveInt = Field(
        256 * MEBIBYTE, description="The largest reply to a prediction request."
    )
    max_model_bytes: PositiveInt = Field(
        2048 * MEBIBYTE, description="The largest model file that can be imported."
    )
    max_heavy_requests: PositiveInt = Field(
        64, description="How many heavy requests of each kind one API process works on at once."
    )
    max_bytes_in_flight: PositiveInt = Field(
        default_factory=lambda: min(512 * MEBIBYTE, memory_bytes() // 8),
        description="The memory that large bodies and replies may hold in one API process. By "
        "default it is 512 MiB, or an eighth of the machine's or the container's if that is less.",
    )
    max_queued_jobs: PositiveInt = Field(1000, description="How many jobs may wait for a trainer.")
    model_cache_bytes: PositiveInt = Field(
        default_factory=lambda: min(2048 * MEBIBYTE, memory_bytes() // 4),
        description="The memory for loaded models in one API process. By default it is 2 GiB, or a "
        "quarter of the machine's or the container's memory if that is less.",
    )
    child_idle_seconds: PositiveFloat = Field(
        45, description="How long a child process with no work is kept."
    )
    monitoring_days: PositiveFloat = Field(
        90, description="How long monitoring keeps its counts, and the predictions sent with ids."
    )
    monitoring_buffer_bytes: PositiveInt = Field(
        64 * MEBIBYTE,
        description="The memory, in one API process, for predictions that wait to be saved.",
    )
    job_seconds: PositiveFloat = Field(3600, description="How long a job may run.")
    job_memory_bytes: PositiveInt = Field(
        default_factory=lambda: memory_bytes() * 3 // 4,
        description="The memory that one job may use. By default it is three quarters of the "
        "machine's or the container's.",
    )

    @field_validator("database_url")
    @classmethod
    def _is_supported(cls, url: SecretStr) -> SecretStr:
        scheme, _, rest = url.get_secret_value().partition("://")
        is_file = scheme == "sqlite" and rest.startswith("/") and rest not in ("/", "/:memory:")
        if not is_file and scheme not in ("postgres", "postgresql", "postgresql+psycopg"):
            raise ValueError("use sqlite:///PATH or postgresql://USER:PASSWORD@HOST/DATABASE")
        return url

    @field_validator("root_path")
    @classmethod
    def _is_a_prefix(cls, path: str) -> str:
        path = path.rstrip("/")
        if not re.fullmatch(r"(/[\w~-][\w.~-]*)*", path, re.ASCII):
            raise ValueError("use a path such as /ml, of letters, digits and . _ ~ -")
        taken = r"/v[12]|/(docs|web|health|metrics|v[12]/(models|jobs|datasets))(/.*)?"
        if re.fullmatch(taken, path):
            raise ValueError("the service has routes there itself; use another path, such as /ml")
        return path

    @property
    def limits(self) -> Limits:
        return Limits(**self.model_dump(include=set(Limits.model_fields)))
