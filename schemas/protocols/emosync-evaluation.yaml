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
    options: &points {1: 1 not at all, 2: 2, 3: 3, 4: 4, 5: 5, 6: 6, 7: 7 very much}
    rows:
      likeness: It has something in common with the situation.
      resonance: It touches on my own life.
      aid: It helps me to feel what that person felt.

questions:
  - {name: comment, type: text, prompt: "What about the analogy helped, or didn't?", max_length: 2000, required: false}
  - {name: method_works, type: likert, prompt: "This method can bring me closer to people whose hurt I would otherwise miss.", options: *points}
  - {name: method_works_why, type: text, prompt: "Why can it, or why not?", max_length: 2000, required: false}
  - {name: overall_likeness, type: likert, prompt: "Taken together, the analogies were like their situations.", options: *points}
  - {name: overall_likeness_why, type: text, prompt: "Where were they alike, or unlike?", max_length: 2000, required: false}
  - {name: overall_resonance, type: likert, prompt: "Taken together, they touched on my own life.", options: *points}
  - {name: overall_resonance_why, type: text, prompt: "What felt close to you, or far off?", max_length: 2000, required: false}
  - {name: overall_aid, type: likert, prompt: "Taken together, they helped me to feel what the other person felt.", options: *points}
  - {name: overall_aid_why, type: text, prompt: "What helped, or got in the way?", max_length: 2000, required: false}
  - {name: gains_and_losses, type: text, prompt: "What is gained, and what is lost, by reading a situation with an analogy instead of alone?", max_length: 2000}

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
  - name: exit
    title: Looking back
    text: |
      Here is how the analogies were made. We picked situations that had hurt someone else and had moved you little. For each, a language model used your earlier answers to invent one nearer to your own life, so that you might feel what that person felt.
    ask:
      - method_works
      - method_works_why
      - overall_likeness
      - overall_likeness_why
      - overall_resonance
      - overall_resonance_why
      - overall_aid
      - overall_aid_why
      - gains_and_losses

tests:
  - {test: wilcoxon, score: perspective_taking, compare: [after, before]}
  - {test: wilcoxon, score: fantasy, compare: [after, before]}
  - {test: wilcoxon, score: empathic_concern, compare: [after, before]}
  - {test: wilcoxon, score: personal_distress, compare: [after, before]}
  - {test: wilcoxon, score: helping, compare: [after, before]}
  - {test: spearman, score: aid, compare: [resonance]}
  - {test: spearman, score: aid, compare: [likeness]}
