"""Characters that no text may hold."""

import re

# Half of a character, such as a cut emoji. JSON can carry one, but UTF-8 and so the store can't.
SURROGATE = re.compile("[\ud800-\udfff]")
