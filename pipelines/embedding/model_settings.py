"""What a sentence-transformers folder says about how its vectors are made."""

import json
import re
from pathlib import Path
from typing import Any

from empdata.schemas.errors import InputError, listing, quoted
from empdata.schemas.training import RECORD

PROMPTS = "config_sentence_transformers.json"
SETTINGS = ("modules.json", "sentence_bert_config.json", "tokenizer_config.json", PROMPTS)
# Older models have a switch for each pooling. Several are joined in this order.
_POOLINGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
_E5 = re.compile(r"(^|[-_])e5-(small|base|large)(?!.*instruct)", re.IGNORECASE)


def setting(folder: Path, file: str) -> Any:
    path = folder / file
    try:
        return json.loads(path.read_bytes()) if path.is_file() else {}
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON ({error}). Correct it, or fetch the model again.") from error


def pooling_file(folder: Path) -> str:
    places = [module["path"] for module in setting(folder, "modules.json") if module["type"].endswith(".Pooling")]
    return f"{places[0] if places else '1_Pooling'}/config.json"


def check_layers(model: str, folder: Path) -> None:
    kinds = [module["type"].rpartition(".")[2] for module in setting(folder, "modules.json")]
    if others := [kind for kind in kinds if kind not in ("Transformer", "Pooling", "Normalize")]:
        raise InputError(f"{model} has layers that empdata can't run: {listing(others)}. Choose another model.")


def own_pooling(model: str, folder: Path) -> list[str]:
    """Empty if the model doesn't say."""
    config = setting(folder, pooling_file(folder))
    named = config.get("pooling_mode") or [mode for switch, mode in _POOLINGS.items() if config.get(switch)]
    modes = [named] if isinstance(named, str) else named
    if unknown := [quoted(mode) for mode in modes if mode not in _POOLINGS.values()]:
        raise InputError(f"{model} uses the pooling {listing(unknown)}, which empdata lacks. Choose another model.")
    return modes


def own_prompt(model: str, folder: Path) -> str:
    """What goes before every text."""
    config = setting(folder, PROMPTS)
    if default := config.get("default_prompt_name"):
        if default not in config.get("prompts", {}):
            raise InputError(f"{folder / PROMPTS}: the default prompt {quoted(default)} is not among its prompts.")
        return str(config["prompts"][default])
    # Only E5's model card says that texts which are compared with each other need this.
    return "query: " if _E5.search(Path(model).name) and not (folder / RECORD).is_file() else ""


def offered_prompts(folder: Path) -> list[str]:
    return [name for name, prompt in setting(folder, PROMPTS).get("prompts", {}).items() if prompt]
