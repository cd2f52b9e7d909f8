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
  - name: awareness
    prompt: Now judge the situation itself.
    options: {1: 1 not at all, 2: 2, 3: 3, 4: 4, 5: 5, 6: 6, 7: 7 very much}
    rows:
      objectionable: It would be better if such things did not happen.
      sidelined: Prejudice probably left someone here feeling pushed aside.
      deliberate: Someone here probably acted out of prejudice on purpose.

questions:
  - {name: reason, type: text, prompt: "What in your own life or outlook makes you feel that way?", min_length: 250, max_length: 2000}
  - {name: familiar, type: choice, prompt: "Has anything like this happened to you?", options: [yes, no]}
  - {name: heard_of, type: choice, prompt: "Do you know anything like it from the news or from fiction?", options: [yes, no]}

pages:
  - {name: reaction, title: Your reaction, items: analogies, show: [analogy], ask: [affect, reason, awareness, familiar, heard_of]}

# Both scores are distances from the target emotion.
tests:
  - {test: wilcoxon, score: gap, compare: [analogy, original]}
  - {test: wilcoxon, score: negativity_gap, compare: [analogy, original]}
