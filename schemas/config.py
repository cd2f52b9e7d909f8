"""The settings in empdata.yaml. The template beside this file shows and explains each default."""

from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal, NamedTuple
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from empdata.schemas.errors import InputError, quoted
from empdata.schemas.names import CONFIG_NAME as CONFIG_NAME
from empdata.schemas.names import SPLITS as SPLITS
from empdata.schemas.yaml_file import Section, mistake

CONFIG_TEMPLATE = Path(__file__).parent / "templates" / CONFIG_NAME

RaterKind = Literal["human", "model", "simulated"]


def _address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise mistake("an address starts with http:// or https://.")
    if parts.username or parts.password or parts.query:
        raise mistake("an address may not hold a password or a query. Secrets come from the environment.")
    return url.rstrip("/")


def _ratios(ratios: list[float]) -> list[float]:
    if len(ratios) != len(SPLITS) or min(ratios) < 0 or sum(ratios) <= 0:
        raise mistake("give three shares, for train, dev and test, such as 75, 5, 20. None may be negative.")
    return ratios


Address = Annotated[str, AfterValidator(_address)]


class FilterConfig(Section):
    min_sentences: int = Field(default=5, ge=0)
    max_words: int = Field(default=500, ge=1)
    language: str | None = "en"
    first_person: float | None = Field(default=1, ge=0)
    profanity: int | None = Field(default=2, ge=0)
    sexual: int | None = Field(default=1, ge=0)
    platform: int | None = Field(default=0, ge=0)
    toxicity: float | None = Field(default=None, gt=0, le=1)
    near_duplicate: float | None = Field(default=0.7, ge=0.5, le=1)


class ToxicityConfig(Section):
    column: str | None = "toxicity_score"
    model: str = "original"
    checkpoint: str | None = None


class PersonalConfig(Section):
    action: Literal["mask", "flag", "off"] = "mask"
    names_model: str | None = None


class RedditConfig(Section):
    api: Address = "https://arctic-shift.photon-reddit.com"
    requests_per_minute: float = Field(default=60, gt=0)


class SplitConfig(Section):
    ratios: Annotated[list[float], AfterValidator(_ratios)] = [75, 5, 20]
    stratify: str | None = None


def _int8(value: object, check: ValidatorFunctionWrapHandler) -> object:
    """One message, where pydantic gives one for each side of the union."""
    try:
        return check(value)
    except ValidationError:
        raise mistake(f"{quoted(value)} is not allowed: should be false, true or per-token.") from None


Int8 = Annotated[bool | Literal["per-token"], WrapValidator(_int8)]


class EmbeddingConfig(Section):
    model: str = "all-MiniLM-L6-v2"
    file: str = "onnx/model.onnx"
    max_tokens: int | None = Field(default=None, ge=8)
    pooling: Literal["mean", "cls"] | None = None
    int8: Int8 = False


class ComputeConfig(Section):
    engine: Literal["local", "ray"] = "local"
    ray_address: str | None = None
    shards: str = "."


class LlmConfig(Section):
    model: str | None = None
    base_url: Address | None = None
    temperature: float | None = Field(default=None, ge=0)
    max_tokens: int = Field(default=2000, ge=1)
    input_price: float | None = Field(default=None, ge=0)
    output_price: float | None = Field(default=None, ge=0)
    requests_per_minute: float | None = Field(default=None, gt=0)
    concurrency: int = Field(default=8, ge=1)
    attempts: int = Field(default=3, ge=1)
    timeout: float = Field(default=120, gt=0)


class SamplingConfig(Section):
    pairs: int = Field(default=2000, ge=1)
    bins: int = Field(default=20, ge=1, le=1000)
    weights: Literal["paper", "uniform"] = "paper"
    max_uses: int = Field(default=10, ge=1)
    stratify: str | None = None


class RatingsConfig(Section):
    per_item: int = Field(default=2, ge=1)
    kinds: list[RaterKind] = Field(default=["human"], min_length=1)


class LabelStudioConfig(Section):
    url: Address | None = None
    port: int = Field(default=8080, ge=1, le=65535)


class DoorConfig(Section):
    url: Address | None = None
    port: int = Field(default=8000, ge=1, le=65535)
    consent: str | None = Field(default=None, min_length=1)
    contact: str | None = Field(default=None, min_length=1)
    max_share: float = Field(default=1, gt=0, le=1)
    hold_minutes: float = Field(default=30, gt=0)
    gold_rate: float = Field(default=0.1, ge=0, le=0.5)
    min_accuracy: float = Field(default=0.7, ge=0, le=1)
    pause_after: int = Field(default=3, ge=1)
    requests_per_minute: int = Field(default=600, ge=1)


class ProlificConfig(Section):
    api: Address = "https://api.prolific.com"
    project: str | None = None
    items: int = Field(default=20, ge=1)
    minutes: int | None = Field(default=None, ge=1)
    reward: float | None = Field(default=None, gt=0)
    places: int | None = Field(default=None, ge=1)
    content: Literal["sensitive", "explicit", "none"] | None = None
    warning: str | None = Field(default=None, min_length=1)
    follows: dict[str, str] = {}


class MturkConfig(Section):
    endpoint: Address | None = None
    reward: float | None = Field(default=None, gt=0)


class AggregateConfig(Section):
    method: Literal["mean", "median", "majority", "consensus", "soft", "dawid-skene", "rater-model", "auto"] | None = (
        None
    )


class ReleaseConfig(Section):
    license: str | None = None
    authors: list[str] = []
    year: int | None = None
    url: Address | None = None
    description: str | None = None
    recruitment: str | None = None
    pay: str | None = None
    ethics: str | None = None
    limitations: str | None = None
    withhold: list[str] = ["reddit", "r/*", "*no-redistribution*", "proprietary", "all rights reserved"]
    shard_rows: int = Field(default=100_000, ge=1)


class FieldSettings(NamedTuple):
    """Which model's summaries of a text are shown, and whether and how personal details are masked."""

    summarizer: str | None
    mask: bool
    names_model: str | None = None


class Config(Section):
    name: str = Field(default="study", min_length=1)
    protocol: str = "empathic-similarity"
    seed: int = Field(default=0, ge=0)
    reddit: RedditConfig = RedditConfig()
    filter: FilterConfig = FilterConfig()
    toxicity: ToxicityConfig = ToxicityConfig()
    personal: PersonalConfig = PersonalConfig()
    split: SplitConfig = SplitConfig()
    embedding: EmbeddingConfig = EmbeddingConfig()
    compute: ComputeConfig = ComputeConfig()
    llm: LlmConfig = LlmConfig()
    sampling: SamplingConfig = SamplingConfig()
    ratings: RatingsConfig = RatingsConfig()
    label_studio: LabelStudioConfig = LabelStudioConfig()
    door: DoorConfig = DoorConfig()
    prolific: ProlificConfig = ProlificConfig()
    mturk: MturkConfig = MturkConfig()
    aggregate: AggregateConfig = AggregateConfig()
    release: ReleaseConfig = ReleaseConfig()

    @property
    def fields(self) -> FieldSettings:
        return FieldSettings(self.llm.model, self.personal.action == "mask", self.personal.names_model)


def overridden[S: Section](section: S, **arguments: object) -> S:
    """The settings with a command's arguments laid over them, checked by the same rules."""
    given = {key: value for key, value in arguments.items() if value is not None}
    try:
        return section.model_validate(dict(section) | given)
    except ValidationError as error:
        found = error.errors()[0]
        key = str(found["loc"][0])
        shown = "" if "url" in key else f" {quoted(given.get(key))}"
        raise InputError(f"--{key.replace('_', '-')}{shown} is not allowed: {found['msg'].rstrip('.')}.") from error


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
