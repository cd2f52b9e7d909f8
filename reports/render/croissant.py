"""A release described in MLCommons' Croissant 1.0."""

from collections.abc import Sequence

from empdata.corpora.releases.contents import LISTS, Column, Subset
from empdata.schemas.records import Json

_TERMS = [
    "citeAs", "column", "equivalentProperty", "extract", "field", "fileObject", "fileProperty", "fileSet", "format",
    "includes", "isLiveDataset", "jsonPath", "key", "md5", "parentField", "path", "recordSet", "references", "regex",
    "repeated", "replace", "samplingRate", "separator", "source", "subField", "transform",
]  # fmt: skip
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
} | {term: f"cr:{term}" for term in _TERMS}
_TYPES = {"bool": "sc:Boolean", "float64": "sc:Float"} | dict.fromkeys(("int32", "int64", "class_label"), "sc:Integer")
_SPLITS = {"train": "cr:TrainingSplit", "dev": "cr:ValidationSplit", "test": "cr:TestSplit"}
_PARQUET = "application/x-parquet"


def croissant(about: Json, subsets: Sequence[Subset], checksums: dict[str, str]) -> Json:
    optional = {key: about[key] for key in ("license", "url", "version")} | {
        "datePublished": about["year"] and str(about["year"]),
        "creator": [{"@type": "sc:Person", "name": name} for name in about["authors"]],
    }
    files = [
        {"@type": "cr:FileObject", "@id": name, "name": name, "contentUrl": name, "encodingFormat": _PARQUET}
        | {"sha256": checksum}
        for name, checksum in checksums.items()
    ]
    groups = [
        {"@type": "cr:FileSet", "@id": f"{one.name}-files", "name": f"{one.name}-files", "encodingFormat": _PARQUET}
        | {"includes": f"{one.name}/*.parquet"}
        for one in subsets
    ]
    return {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": about["name"],
        "description": about["description"] or "Texts with subjective judgments. README.md says how they were made.",
        "citeAs": about["citation"],
        **{key: value for key, value in optional.items() if value},
        "distribution": files + groups,
        "recordSet": [*map(_records, subsets), *map(_splits, subsets)],
    }


def _records(subset: Subset) -> Json:
    """A row's split is the start of its file's name."""
    split = {
        "@type": "cr:Field",
        "@id": f"{subset.name}/split",
        "name": f"{subset.name}/split",
        "description": "train, dev or test",
        "dataType": "sc:Text",
        "source": {
            "fileSet": {"@id": f"{subset.name}-files"},
            "extract": {"fileProperty": "filename"},
            "transform": {"regex": rf"({'|'.join(subset.splits)})-.+\.parquet$"},
        },
        "references": {"field": {"@id": f"{subset.name}_splits/name"}},
    }
    fields = [_field(subset.name, column) for column in subset.columns]
    return {"@type": "cr:RecordSet", "@id": subset.name, "name": subset.name, "field": [*fields, split]}


def _splits(subset: Subset) -> Json:
    """Each config lists its own, since not every config has all three."""
    splits = f"{subset.name}_splits"
    name, url = f"{splits}/name", f"{splits}/url"
    return {
        "@type": "cr:RecordSet",
        "@id": splits,
        "name": splits,
        "dataType": "cr:Split",
        "key": {"@id": name},
        "field": [
            {"@type": "cr:Field", "@id": name, "name": name, "dataType": "sc:Text"},
            {"@type": "cr:Field", "@id": url, "name": url, "dataType": "sc:URL"},
        ],
        "data": [{name: split, url: _SPLITS[split]} for split in subset.splits],
    }


def _field(config: str, column: Column) -> Json:
    return {
        "@type": "cr:Field",
        "@id": f"{config}/{column.name}",
        "name": f"{config}/{column.name}",
        "description": column.about,
        "dataType": _TYPES.get(LISTS.get(column.type, column.type), "sc:Text"),
        "source": {"fileSet": {"@id": f"{config}-files"}, "extract": {"column": column.name}},
    } | ({"repeated": True} if column.type in LISTS else {})
