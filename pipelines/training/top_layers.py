"""Train only an encoder's top layers. What the frozen ones make of a text is computed once."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from empdata.schemas.errors import InputError, quoted

_MOST_BYTES = 2 * 1024**3


class TopLayers:
    def __init__(self, encoder: Any, count: int, sample: dict[str, Any]) -> None:
        """`sample` is a batch of texts, on which the split encoder has to give what the whole one does."""
        depth = getattr(encoder.config, "num_hidden_layers", 0)
        stacks = [
            name for name, one in encoder.named_modules() if isinstance(one, torch.nn.ModuleList) and len(one) == depth
        ]
        refusal = "--layers needs an encoder with one plain stack of layers, such as BERT or MPNet. Leave it out."
        if len(stacks) != 1:
            raise InputError(refusal)
        if count >= depth:
            raise InputError(f"--layers is {count}, and the model has {depth}. Give fewer, or leave it out for all.")
        self.encoder, self.stack = encoder.eval().requires_grad_(False), stacks[0]
        self.frozen, self.trained = (
            encoder.get_submodule(self.stack)[part] for part in (slice(-count), slice(-count, None))
        )
        self.kept: dict[tuple[int, ...], Any] = {}
        self.room = 0
        try:
            differences = self.states(**sample) - encoder(**sample).last_hidden_state
        except Exception as error:  # Each architecture fails in its own way.
            raise InputError(f"{refusal} ({quoted(error, 200)})") from error
        if differences[sample["attention_mask"].bool()].abs().max() > 1e-3:
            raise InputError(refusal)
        self.trained.requires_grad_(True)
        self.room = _MOST_BYTES

    def states(self, input_ids: Any, attention_mask: Any) -> Any:
        is_token = attention_mask.bool()
        below = torch.cat([self._below(ids[own]) for ids, own in zip(input_ids, is_token, strict=True)])
        padded = below.new_zeros(*input_ids.shape, below.shape[1]).masked_scatter(is_token[..., None], below)
        with self._only(self.trained), self.trained[0].register_forward_pre_hook(lambda _, given: (padded, *given[1:])):
            return self.encoder(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state

    def _below(self, ids: Any) -> Any:
        """Each text runs alone, so its states don't depend on the batch in which it first came."""
        if (key := tuple(ids.tolist())) in self.kept:
            return self.kept[key].to(ids.device)
        outputs: list[Any] = []
        hook = self.frozen[-1].register_forward_hook(lambda _, __, output: outputs.append(output))
        with self._only(self.frozen), hook, torch.no_grad():
            self.encoder(input_ids=ids[None], attention_mask=torch.ones_like(ids)[None])
        states = (outputs[0][0] if isinstance(outputs[0], tuple) else outputs[0])[0]
        if states.nbytes <= self.room:
            self.kept[key], self.room = states.cpu(), self.room - states.nbytes
        return states

    @contextmanager
    def _only(self, layers: Any) -> Iterator[None]:
        """The encoder's own code still makes the masks and position biases, which differ between architectures."""
        whole = self.encoder.get_submodule(self.stack)
        self.encoder.set_submodule(self.stack, layers)
        try:
            yield
        finally:
            self.encoder.set_submodule(self.stack, whole)
