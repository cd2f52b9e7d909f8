from pathlib import Path

import numpy as np
import pandas as pd
from kit import AWKWARD, STORIES
from vectors import stored_vectors

from empdata.pipelines.embedding.encoder import Encoder
from empdata.pipelines.embedding.encoder_files import find_encoder
from empdata.schemas.config import EmbeddingConfig


def cosines_of_those_that_fit(texts, encode=None):
    from sentence_transformers import SentenceTransformer

    peer, files = (
        SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu"),
        find_encoder(EmbeddingConfig(), Path()),
    )
    assert files.max_tokens == peer.max_seq_length
    fit = [text for text in texts if len(peer.tokenizer(text)["input_ids"]) <= peer.max_seq_length]
    # In small batches, less time goes to padding.
    theirs = peer.encode(fit, batch_size=4, normalize_embeddings=True)
    return ((encode or Encoder(files).encode)(fit) * theirs).sum(axis=1)


def test_embeddings_match_sentence_transformers_up_to_the_last_token():
    cosines = cosines_of_those_that_fit([*pd.read_json(STORIES, lines=True)["story"], AWKWARD, " É ", "word " * 254])
    assert len(cosines) == 85
    assert cosines.min() >= 0.999


def test_embeddings_of_real_stories_match_sentence_transformers(embedded_stories):
    vector_of = stored_vectors(embedded_stories)
    cosines = cosines_of_those_that_fit(vector_of, lambda texts: np.stack([vector_of[text] for text in texts]))
    assert len(cosines) > 393 / 2
    assert cosines.min() >= 0.999
