"""Next-step hints lead to personal links."""

import pytest
from kit import cli, configure


@pytest.mark.parametrize("command", ["sample-pairs", "run"])
def test_sampling_leads_to_personal_links(prepared, command):
    configure(prepared, sampling__pairs=4)
    assert cli(command).err.endswith("Next: empdata push web\n")
    assert cli("status").err.endswith("Next: empdata push web\n")
    assert cli("push", "web").err.endswith("Next: empdata raters invite NAME..., then serve\n")
