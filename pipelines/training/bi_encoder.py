"""The bi-encoder of EmpathicStories: the cosine of two mean-pooled texts learns the label, mapped to 0 to 1."""

import logging
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from transformers import AutoModel

from empdata.pipelines.embedding.download import fetch, hub_folder
from empdata.pipelines.embedding.model_settings import PROMPTS, own_prompt
from empdata.pipelines.embedding.onnx_export import export
from empdata.pipelines.training.losses import LOSSES
from empdata.pipelines.training.pairs import texts_of
from empdata.pipelines.training.recipe import Recipe, device, pretrained
from empdata.pipelines.training.top_layers import TopLayers
from empdata.schemas.errors import EmpdataError
from empdata.schemas.outcome import Row
from empdata.schemas.training import Training

_SAMPLE = ["One text to trace with.", "And another."]
_TOGETHER = 4
log = logging.getLogger("empdata")


class _Network(torch.nn.Module):  # type: ignore[misc]
    """A vector for each text."""

    def __init__(self, encoder: Any, top: TopLayers | None) -> None:
        super().__init__()
        self.encoder, self.top = encoder, top

    def forward(self, input_ids: Any, attention_mask: Any) -> Any:
        """Texts of like length run together, so that little time is spent on padding."""
        order, vectors = attention_mask.sum(1).argsort(stable=True), []
        for group in order.split(_TOGETHER if input_ids.is_cpu else len(order)):
            used = attention_mask[group].any(0)
            ids, mask = input_ids[group][:, used], attention_mask[group][:, used]
            if self.top:
                states = self.top.states(ids, mask)
            else:
                states = self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state
            vectors.append((states.float() * mask[..., None]).sum(1) / mask.sum(1, keepdim=True))
        return torch.cat(vectors)[order.argsort()]

    def train(self, mode: bool = True) -> Any:
        # States that are computed once can have no dropout, and above them it would double the time on a CPU.
        return super().train(mode and not self.top)

    def state_dict(self) -> Row:
        """A checkpoint holds only what is trained, under the encoder's own names."""
        return {name: one.detach() for name, one in self.encoder.named_parameters() if one.requires_grad}

    def load_state_dict(self, weights: Row, strict: bool = False) -> Any:
        return self.encoder.load_state_dict(weights, strict)._replace(missing_keys=[])


class BiEncoder(Recipe):
    def __init__(self, settings: Training, about: Row) -> None:
        super().__init__(settings, about)
        encoder = pretrained(AutoModel.from_pretrained, settings.model, dtype=torch.float32)
        encoder.config.use_cache = False
        top = TopLayers(encoder, settings.layers, self.tokens(_SAMPLE)) if settings.layers else None
        self.network, self.prompt = _Network(encoder, top), _prompt(str(settings.model))

    def batch(self, rows: Sequence[Row]) -> Row:
        """A text that is in several pairs is encoded once."""
        place: dict[str, int] = {}
        pairs = [
            [[place.setdefault(text, len(place)) for text in pair] for pair in texts_of(row, self.settings.read)]
            for row in rows
        ]
        labels, weights = (torch.tensor([row[key] for row in rows]).float() for key in ("targets", "weights"))
        # The Trainer takes the length of the first tensor for the size of the batch.
        batch = {"labels": labels, "weights": weights, "pairs": torch.tensor(pairs)}
        return batch | self.tokens([self.prompt + text for text in place])

    def loss(self, network: Any, batch: Row) -> Any:
        return LOSSES[self.settings.loss](_cosines(network, batch), batch["labels"], batch["weights"])

    def cosines(self, rows: Sequence[Row]) -> list[float]:
        found, size = list[float](), self.settings.batch_size
        with torch.no_grad():
            for start in range(0, len(rows), size):
                batch = {key: value.to(device()) for key, value in self.batch(rows[start : start + size]).items()}
                found += _cosines(self.network.to(device()).eval(), batch).tolist()
        return found

    def save(self, folder: Path) -> None:
        """As a sentence-transformers model, with the ONNX file that `sample-pairs` and `retrieve` read."""
        # Windows can't delete weights that are still mapped into memory.
        with TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as plain:
            self.network.encoder.cpu().eval().save_pretrained(plain)
            self.tokenizer.save_pretrained(plain)
            self._convert(plain, folder)

    def _convert(self, plain: str, folder: Path) -> None:
        from sentence_transformers import SentenceTransformer
        from sentence_transformers.sentence_transformer.modules import Normalize, Pooling, Transformer

        limit = min(self.settings.max_tokens, self.tokenizer.model_max_length)
        encoder = Transformer(plain, max_seq_length=limit, model_kwargs={"attn_implementation": "eager"})
        modules = [encoder, Pooling(self.network.encoder.config.hidden_size, "mean"), Normalize()]
        prompts = {"prompts": {"text": self.prompt}, "default_prompt_name": "text"} if self.prompt else {}
        SentenceTransformer(modules=modules, device="cpu", **prompts).save(str(folder), create_model_card=False)
        (folder / "onnx").mkdir(exist_ok=True)
        export(encoder.auto_model, self.tokens(_SAMPLE), folder / "onnx/model.onnx")


def _cosines(network: Any, batch: Row) -> Any:
    a, b = network(batch["input_ids"], batch["attention_mask"])[batch["pairs"]].unbind(2)
    return torch.cosine_similarity(a, b, dim=-1).mean(1)


def _prompt(model: str) -> str:
    """That of the model that training starts from."""
    folder = Path(model)
    if not folder.is_dir():
        folder = hub_folder(model, "config.json")
        try:
            fetch(model, folder, [PROMPTS])
        except EmpdataError:
            # Clusters often train offline, from the cache. The saved model says which prompt it was trained with.
            log.warning(f"The Hub can't be reached, so a default prompt in the {PROMPTS} of {model} is not used.")
    return own_prompt(model, folder)
