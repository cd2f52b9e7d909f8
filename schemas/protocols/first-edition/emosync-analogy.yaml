# `empdata survey copy emosync-analogy` puts this file into a workspace, for you to edit.
# Replace the consent text by the one that your ethics board approved.

name: emosync-analogy
title: Situations written for you
consent: |
  In this part you read short invented situations that a language model wrote from your earlier answers, and that a researcher has checked. They are meant to touch you, but they are no judgment of you.

  Taking part is your choice, and you may stop at any time. To have your answers removed, write to the person who invited you.
warning: |
  You will read short accounts of everyday slights that have to do with age, gender, origin and the like. Some may be upsetting. You can skip any of them, and come back to your link later.
break_every: 10

grids:
  - name: affect
    key: affect
    prompt: After reading this, how far do you feel each of these?
    ends: [not at all, very much]

questions:
  - {name: reason, type: text, prompt: "What makes you feel that way?", max_length: 2000, required: false}
  - {name: familiar, type: choice, prompt: "Has anything like this happened to you?", options: [yes, no]}

pages:
  - {name: reaction, title: Your reaction, items: analogies, show: [analogy], ask: [affect, reason, familiar]}

# Both scores are distances from the target emotion.
tests:
  - {test: wilcoxon, score: gap, compare: [analogy, original]}
  - {test: wilcoxon, score: negativity_gap, compare: [analogy, original]}
