import pytest
from kit import AWKWARD, write

from empdata.schemas.errors import InputError
from empdata.schemas.example_edits import with_examples
from empdata.schemas.protocol import BUILT_IN, Example, load_protocol

HEAD = "# Mine 🙂\nname: p\ntitle: T\nitem: text\n"
QUESTIONS = "# Asked\nquestions:\n- {name: q, type: choice, prompt: Q, options: [yes, no]}\n"
OLD = "{title: Old, texts: [t], answers: {q: no}, why: w}"
BLOCK = (
    "examples:\n    -   title: Old  # first\n        texts: [t]\n        answers: {q: no}\n        why: |\n          w"
)
NEW = Example(title="New", texts=[f" {AWKWARD}\n\n# no comment\n"], answers={"q": "yes"}, why="007: \u2028 \r\x00 - *a")
LAYOUTS = {
    "none": HEAD + QUESTIONS,
    "empty": f"{HEAD}examples: []  # later\n{QUESTIONS}",
    "flow": f"{HEAD}examples: [{OLD}]\n{QUESTIONS}",
    "not indented": f"{HEAD}examples:\n- {OLD}\n\n{QUESTIONS}",
    "block": f"{HEAD}{BLOCK}\n\n{QUESTIONS}",
    "last": f"{HEAD}{QUESTIONS}examples:\n  - {OLD}",
    "windows": f"\ufeff{HEAD}{BLOCK}\n{QUESTIONS}".replace("\n", "\r\n"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_example_is_added_whole_and_every_comment_stays(layout):
    path = write("p.yaml", LAYOUTS[layout])
    before = load_protocol(path).examples
    text = with_examples(path, [NEW], [])
    assert load_protocol(write("new.yaml", text)).examples == [*before, NEW]
    for comment in ("# Mine", "# Asked", "# first", "# later"):
        assert text.count(comment) == LAYOUTS[layout].count(comment)
    assert layout != "windows" or text.count("\n") == text.count("\r\n")


def test_adding_an_example_and_removing_it_gives_back_the_file():
    path = BUILT_IN / "empathic-similarity.yaml"
    example = Example(title="New", texts=["a\nb", "c"], answers={"event": 2}, why="w")
    edited = write("p.yaml", with_examples(path, [example], []))
    assert with_examples(edited, [], [len(load_protocol(path).examples)]) == path.read_text()


def test_a_layout_that_cannot_be_edited_is_refused():
    path = write("p.yaml", "{name: p, title: T, item: text, questions: [{name: q, type: text, prompt: Q}]}")
    with pytest.raises(InputError, match="edit the file's `examples` yourself"):
        with_examples(path, [NEW], [])
