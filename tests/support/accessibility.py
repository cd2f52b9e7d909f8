"""axe-core on a page in the browser."""

from kit import ROOT, unavailable

AXE = ROOT / ".venv/axe/node_modules/axe-core/axe.min.js"
SERIOUS = ("serious", "critical")


def serious_faults(page, options=None):
    if not AXE.exists():
        unavailable("axe-core is not here; .ci/run shows how to get it")
    page.evaluate(AXE.read_text())
    found = page.evaluate("options => axe.run(options)", options or {})
    assert found["passes"]
    return [(one["id"], one["nodes"][0]["html"]) for one in found["violations"] if one["impact"] in SERIOUS]
