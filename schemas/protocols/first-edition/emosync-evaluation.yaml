# `empdata survey copy emosync-evaluation` puts this file into a workspace, for you to edit.
# Replace the consent text by the one that your ethics board approved.
# The ten items are in Table 6 of the EmoSync paper. List them under `wording`, in that order.

name: emosync-evaluation
title: Someone else's reaction
consent: |
  In this part you read short invented situations that a language model wrote from your earlier answers, and that a researcher has checked. They are meant to touch you, but they are no judgment of you.

  Taking part is your choice, and you may stop at any time. To have your answers removed, write to the person who invited you.
warning: |
  You will read short accounts of everyday slights that have to do with age, gender, origin and the like. Some may be upsetting. You can skip any of them, and come back to your link later.
break_every: 10

grids:
  - name: evaluation
    key: emosync-evaluation
    prompt: Think of the person who was hurt by the situation. Is each statement true of you?
    ends: [not at all, fully]
    wording: []
  - name: perception
    prompt: Now think of the analogy.
    options: {1: 1 not at all, 2: 2, 3: 3, 4: 4, 5: 5, 6: 6, 7: 7 very much}
    rows:
      likeness: It has something in common with the situation.
      resonance: It touches on my own life.
      aid: It helps me to feel what that person felt.

questions:
  - {name: comment, type: text, prompt: "What about the analogy helped, or didn't?", max_length: 2000, required: false}

pages:
  - name: before
    title: Someone else's reaction
    text: Another person, whose life is unlike yours, was badly hurt by this. There are no right answers.
    items: analogies
    show: [vignette]
    occasion: before
    ask: [evaluation]
  - name: after
    title: The same situation, with an analogy
    text: To that person, the situation may feel as the analogy feels to you.
    items: analogies
    show: [vignette, analogy]
    occasion: after
    ask: [evaluation, perception, comment]

tests:
  - {test: wilcoxon, score: perspective_taking, compare: [after, before]}
  - {test: wilcoxon, score: fantasy, compare: [after, before]}
  - {test: wilcoxon, score: empathic_concern, compare: [after, before]}
  - {test: wilcoxon, score: personal_distress, compare: [after, before]}
  - {test: wilcoxon, score: helping, compare: [after, before]}
  - {test: spearman, score: aid, compare: [resonance]}
  - {test: spearman, score: aid, compare: [likeness]}
