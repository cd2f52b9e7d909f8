"""BLEU, ROUGE, METEOR and BERTScore, each from its usual library."""

import re
from collections.abc import Sequence

import numpy as np

from empdata.reports.inference.bootstrap import Array
from empdata.reports.inference.prediction import Scorer, of_means
from empdata.schemas.errors import EmpdataError, quoted
from empdata.schemas.extras import require_extra


def scorers(gold: Array, systems: Sequence[Array], bertscore_model: str | None, notes: list[str]) -> list[Scorer]:
    require_extra("train", "Scoring texts", "sacrebleu", "rouge_score", "nltk", "bert_score")
    wanted, has_wordnet = gold.tolist(), _has_wordnet()
    if not has_wordnet:
        notes.append("METEOR matched words and stems, but no synonyms. For those: python -m nltk.downloader wordnet")
    notes.append(f"All figures run from 0 to 1. BERTScore is F1 by {bertscore_model or 'roberta-large'}, not rescaled.")
    return [_scorer(wanted, said.tolist(), bertscore_model or "roberta-large", has_wordnet) for said in systems]


def _scorer(gold: list[str], written: list[str], model: str, has_wordnet: bool) -> Scorer:
    from nltk.translate.meteor_score import single_meteor_score
    from rouge_score.rouge_scorer import RougeScorer
    from sacrebleu.metrics import BLEU

    pairs, names = list(zip(gold, written, strict=True)), ["rouge1", "rouge2", "rougeL"]
    rouge = RougeScorer(names, use_stemmer=True)
    overlaps = [rouge.score(*pair) for pair in pairs]
    columns = {name: [one[name].fmeasure for one in overlaps] for name in names}
    synonyms = {} if has_wordnet else {"wordnet": _NoSynonyms()}
    columns["meteor"] = [single_meteor_score(*map(_words, pair), **synonyms) for pair in pairs]
    columns["bertscore"] = _bertscore(gold, written, model)
    means = of_means({name: np.array(column, dtype=float) for name, column in columns.items()})
    # BLEU is a figure of the corpus, so a resample sums its rows' counts.
    bleu = BLEU(effective_order=True)
    each = [bleu.sentence_score(text, [reference]) for reference, text in pairs]
    counts = np.array([[*one.counts, *one.totals, one.sys_len, one.ref_len] for one in each])

    def score(at: Array) -> dict[str, float]:
        sums = counts[at].sum(0).tolist()
        return {"bleu": BLEU.compute_bleu(sums[:4], sums[4:8], *sums[8:], smooth_method="exp").score / 100} | means(at)

    return score


def _bertscore(gold: list[str], written: list[str], model: str) -> list[float]:
    import transformers
    from bert_score import score
    from bert_score.utils import model2layers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    # The library fails on an empty text, whose score is 0.
    filled, found = [at for at, text in enumerate(written) if text.strip()], [0.0] * len(gold)
    try:
        layers = (
            model2layers.get(model.split("/")[-1]) or transformers.AutoConfig.from_pretrained(model).num_hidden_layers
        )
        texts = [written[at] for at in filled], [gold[at] for at in filled]
        scores = score(*texts, model_type=model, num_layers=layers, batch_size=16)[2].tolist() if filled else []
    except Exception as error:  # The Hub, the tokenizer and the model each raise their own.
        raise EmpdataError(f"BERTScore failed with {model}: {quoted(error, 200)} Try --bertscore-model.") from error
    for at, value in zip(filled, scores, strict=True):
        found[at] = value
    return found


class _NoSynonyms:
    def synsets(self, word: str) -> list[object]:
        return []


def _has_wordnet() -> bool:
    from nltk.corpus import wordnet

    try:
        wordnet.ensure_loaded()
    except LookupError:
        return False
    return True


def _words(text: str) -> list[str]:
    return re.findall(r"\w+|[^\w\s]", text)
