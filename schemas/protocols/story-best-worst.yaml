# Best-worst scaling of stories. Bring them with `empdata import items`, and draw the sets with `empdata sample-sets`.

name: story-best-worst
title: Which of these storytellers do you feel for?
item:
  fields:
    - {name: story, label: Story}
  compare: 4
instructions: |
  Read all four stories. Then choose the one whose teller you feel for the most, and the one whose teller you feel for the least.

  Go by your own reaction, and not by how well a story is written. The order of the stories means nothing.
questions:
  - name: empathy
    type: best_worst
    prompt: Whom do you feel for?
