"""A checkpoint in Detoxify's format. The published weights are never fetched."""

import random
import sys
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import pytest

CALM, INSULT = "I walked to the park . ", "you stupid idiot . "
FOLDER = Path(sys.prefix) / "detoxify"


@contextmanager
def importable():
    """Only for a while, since `init` turns the toxicity rule on wherever it finds Detoxify."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(FOLDER)
        assert find_spec("detoxify"), "make test-real installs it"
        try:
            yield
        finally:
            for name in [name for name in sys.modules if name.split(".")[0] == "detoxify"]:
                del sys.modules[name]


def trained_checkpoint(folder):
    """A one-layer BERT, trained for a second or two to find an insult anywhere in its window."""
    import torch
    from transformers import BertConfig, BertForSequenceClassification, BertTokenizer

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *dict.fromkeys((CALM + INSULT).lower().split())]
    tokenizer = BertTokenizer(vocab={word: at for at, word in enumerate(words)}, model_max_length=64)
    config = BertConfig(
        vocab_size=len(words),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
        max_position_embeddings=64,
        num_labels=2,
        hidden_dropout_prob=0,
        attention_probs_dropout_prob=0,
    )
    tokenizer.save_pretrained(folder)
    config.save_pretrained(folder)
    torch.manual_seed(0)
    model = BertForSequenceClassification(config)
    rng, calm = random.Random(0), (CALM * 12).split()
    windows = [calm[rng.randrange(6) :][: rng.randrange(30, 57)] for _ in range(64)]
    texts = [" ".join(window) for window in windows[:32]]
    texts += [
        " ".join([*window[: (at := rng.randrange(len(window)))], INSULT, *window[at:]]) for window in windows[32:]
    ]
    batch, wanted = (
        tokenizer(texts, return_tensors="pt", padding=True),
        torch.tensor([[float(INSULT in text)] * 2 for text in texts]),
    )
    optimizer = torch.optim.Adam(model.parameters(), 5e-3)
    for _ in range(60):
        optimizer.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(model(**batch).logits, wanted).backward()
        optimizer.step()
    arch = {
        "model_type": str(folder),
        "model_name": "BertForSequenceClassification",
        "tokenizer_name": "BertTokenizer",
        "num_classes": 2,
    }
    saved = {"config": {"dataset": {"args": {"classes": ["toxic", "severe_toxic"]}}, "arch": {"args": arch}}}
    torch.save(saved | {"state_dict": model.state_dict()}, folder / "good.ckpt")
    torch.save(
        saved | {"state_dict": {f"model.{key}": value for key, value in model.state_dict().items()}},
        folder / "renamed.ckpt",
    )
    return folder
