"""Embedding real stories, beside sentence-transformers. Name a model to run only that one."""

import sys
from pathlib import Path

import pandas as pd
from _data import shared
from _timing import print_table, ratio, timed
from sentence_transformers import SentenceTransformer

from empdata.pipelines.embedding.encoder import Encoder
from empdata.pipelines.embedding.encoder_files import find_encoder
from empdata.schemas.config import EmbeddingConfig

# The number of stories; and for each value of embedding.int8, the target for the speed and for the mean cosine.
MODELS = {
    "all-MiniLM-L6-v2": (314, {False: (1, 0.9999), True: (2.5, 0.99), "per-token": (1, 0.99)}),
    "all-mpnet-base-v2": (64, {False: (1, 0.9999), "per-token": (1, 0.99)}),
}


def stories(peer, count):
    """Cut to what the peer reads, so that both get the same tokens."""
    real = pd.read_csv(shared("empathic-stories/STORIES (test).csv"))["story"][:count].tolist()
    spans = peer.tokenizer(real, truncation=True, return_offsets_mapping=True)["offset_mapping"]
    return [text[: max(end for _, end in own)] for text, own in zip(real, spans, strict=True)]


def compare(model, count, targets):
    peer = SentenceTransformer(f"sentence-transformers/{model}", device="cpu")
    texts = stories(peer, count)
    theirs, wanted = timed(lambda: peer.encode(texts), 2)
    for int8, (target, least) in targets.items():
        encoder = Encoder(find_encoder(EmbeddingConfig(model=model, int8=int8), Path()))
        ours, vectors = timed(lambda encoder=encoder: encoder.encode(texts), 2)
        cosine = (vectors * wanted).sum(axis=1).mean()
        work = f"embedding {len(texts)} real stories, {model}, int8: {str(int8).lower()}; sentence-transformers"
        yield ratio(work, ours, theirs, target)
        yield ["its mean cosine with theirs", f"{cosine:.4f}", "", "", least, "met" if cosine >= least else "MISSED"]


if __name__ == "__main__":
    print_table([row for model in sys.argv[1:] or MODELS for row in compare(model, *MODELS[model])])
