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
        SecretStr("sqlite:///tellwhy.db"), description="`sqlite:///PATH` or `postgresql://…`."
    )
    api_key: SecretStr | None = Field(None, description="An admin key, which is not stored.")
    root_path: str = Field("", description="The path under which a proxy serves it, such as `/ml`.")
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="`debug` also logs predictions and probes that succeed."
    )
    max_json_bytes: PositiveInt = Field(
        16 * MEBIBYTE, description="A JSON request other than a prediction, such as a job's rows."
    )
    max_predict_bytes: PositiveInt = Field(
        128 * MEBIBYTE, description="The body of one prediction request."
    )
    max_predict_rows: PositiveInt = Field(
        100_000, description="Rows in one prediction; fewer in proportion past 100 classes."
    )
    max_explained_rows: PositiveInt = Field(
        10_000, description="The same with `explain`; fewer in proportion past 30 features."
    )
    max_reply_bytes: PositiveInt = Field(
        256 * MEBIBYTE, description="The reply to one prediction request."
    )
    max_model_bytes: PositiveInt = Field(2048 * MEBIBYTE, description="An imported model file.")
    max_heavy_requests: PositiveInt = Field(
        64, description="Heavy requests of each kind in progress in one API process."
    )
    max_bytes_in_flight: PositiveInt = Field(
        512 * MEBIBYTE, description="Large bodies and replies held in one API process."
    )
    max_queued_jobs: PositiveInt = Field(1000, description="Jobs that wait for a trainer.")
    model_cache_bytes: PositiveInt = Field(
        2048 * MEBIBYTE, description="Loaded models in one API process."
    )
    child_idle_seconds: PositiveFloat = Field(
        45, description="How long a child process with no work is kept."
    )
    monitoring_days: PositiveFloat = Field(
        90, description="How long counts, and predictions sent with ids, are kept."
    )
    monitoring_buffer_bytes: PositiveInt = Field(
        64 * MEBIBYTE, description="Predictions with ids that wait in one API process to be saved."
    )
    job_seconds: PositiveFloat = Field(3600, description="How long a job may run.")
    job_memory_bytes: PositiveInt = Field(
        default_factory=lambda: memory_bytes() * 3 // 4,
        description="One job's memory. By default, 3/4 of the machine's or the container's.",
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
