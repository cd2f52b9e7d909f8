"""croissant.json, as MLCommons' own library reads it."""

import socket

import pandas as pd
from item_kit import EVIDENCE, answer, protocol, replies
from kit import configure, load, rate, run, write

PROTOCOL = """{name: mine, title: Mine, item: text, questions: [
  {name: kind, type: choice, prompt: K, options: [up, down]},
  {name: tags, type: multi_choice, prompt: T, options: [a, b]},
  {name: heat, type: number, prompt: H, min: 0, max: 100}]}"""


def opened(monkeypatch):
    """Gives what opens the release's metadata, and the list of all attempts at a connection from here on."""
    attempts = []

    def forbidden(*arguments, **keywords):
        attempts.append(arguments)
        raise OSError("this test has no network")

    monkeypatch.setattr(socket.socket, "connect", forbidden)
    monkeypatch.setattr(socket, "getaddrinfo", forbidden)
    import mlcroissant

    return lambda: mlcroissant.Dataset("release/croissant.json"), attempts


def records(dataset, config, **filters):
    """mlcroissant gives texts as bytes."""

    def plain(value):
        if isinstance(value, list):
            return [plain(one) for one in value]
        return value.decode() if isinstance(value, bytes) else value

    return [{key.split("/")[1]: plain(cell) for key, cell in row.items()} for row in dataset.records(config, **filters)]


def check_against_datasets(configs, monkeypatch):
    wanted = {config: load("release", config) for config in configs}
    dataset, attempts = opened(monkeypatch)
    assert not dataset().metadata.issues.errors
    for config, splits in wanted.items():
        rows = {name: [row | {"split": name} for row in split] for name, split in splits.items()}
        assert [row["name"] for row in records(dataset(), f"{config}_splits")] == list(rows)
        assert records(dataset(), config) == [row for name in sorted(rows) for row in rows[name]]
        for name in rows:
            # A filter changes the dataset for good, so each gets a new one.
            assert records(dataset(), config, filters={f"{config}/split": name}) == rows[name]
    assert attempts == []
    return dataset()


def test_each_split_of_a_sharded_release_has_the_rows_that_datasets_loads(prepared, rated, monkeypatch):
    about = {"license": "CC-BY-4.0", "authors": ["The Lab"], "year": 2026, "url": "https://example.org/data"}
    configure(prepared, release__shard_rows=25, **{f"release__{key}": value for key, value in about.items()})
    prepared.aggregate()
    run("export", "release", "--version", "1.0.0")
    dataset = check_against_datasets(["pairs"], monkeypatch)
    assert not dataset.metadata.issues.warnings
    # The Croissant 1.0 specification's names for the three.
    kinds = [row["url"] for row in records(dataset, "pairs_splits")]
    assert kinds == ["cr:TrainingSplit", "cr:ValidationSplit", "cr:TestSplit"]


def test_every_type_of_label_and_an_unrated_text_load_from_a_release_with_two_splits(study, monkeypatch):
    write("protocols/mine.yaml", PROTOCOL)
    configure(study, protocol="mine", name="Étude 1: loss & grief")
    study.ingest(pd.DataFrame({"id": ["t", "u"], "text": ["Rated 🙂", "Unrated"]}), split="test")
    study.ingest(pd.DataFrame({"id": ["v"], "text": ["Withheld"]}), source="reddit", split="train")
    rate(study, [("text:t", "x", *answer) for answer in (("kind", "down"), ("tags", '["a", "b"]'), ("heat", 10))])
    run("aggregate")
    check_against_datasets(run("export", "release", "--format", "csv")["configs"], monkeypatch)


def test_items_with_spans_and_comparisons_load_as_datasets_has_them(study, monkeypatch):
    configure(study, protocol=protocol("marks", EVIDENCE))
    study.import_items(replies().assign(**{"model name": "x"}))
    sets = study.sample_sets(protocol="reply-preference", within="post")
    answer(study, "marks", [("kind0", "a", "evidence", "must hurt")])
    answer(study, "reply-preference", [(key, "a", "supportive", "tie") for key in sets["item"]])
    for name in ("marks", "reply-preference"):
        study.aggregate(protocol=name)
    check_against_datasets(run("export", "release")["configs"], monkeypatch)
