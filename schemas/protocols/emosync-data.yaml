# `empdata survey copy emosync-data` puts this file into a workspace, for you to edit.
# Replace the consent text by the one that your ethics board approved.
# The wording of BFI-44, VLQ and EES belongs to their authors: get it from them, and list it under `wording`.

name: emosync-data
title: How everyday situations feel to you
consent: |
  This is a research study of how differently people feel about the same situation. We ask about your background, personality and values, and how you react to some short accounts.

  Taking part is your choice, and you may stop at any time. Your answers are stored under a made-up name. A language model that runs on the team's own computers may read them, to write texts for you in a later part. To have your answers removed, write to the person who invited you.
warning: |
  You will read short accounts of everyday slights that have to do with age, gender, origin and the like. Some may be upsetting. You can skip any of them, and come back to your link later.
break_every: 10
attention: {attentive: Pear}

grids:
  - {name: bfi, key: bfi-44, prompt: "How well does each statement fit you?", ends: [not at all, fully], wording: []}
  - {name: vlq, key: vlq, prompt: "How much does each of these matter to you?", ends: [not at all, most], wording: []}
  - {name: empathic_tendency, key: ees, prompt: "Is each statement true of you?", ends: [not at all, fully], wording: []}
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
  - name: model_consent
    type: choice
    prompt: May we also send your answers, without your name, to an outside company's language model?
    options: [yes, no]
  - name: target_consent
    type: choice
    prompt: May your reactions, without your name, serve as the feeling that other participants try to understand?
    options: [yes, no]
  - {name: age, type: choice, prompt: Your age, options: [18-24, 25-34, 35-44, 45-54, 55-64, 65 or over], required: false}
  - {name: gender, type: text, prompt: Your gender, max_length: 100, required: false}
  - {name: ethnicity, type: text, prompt: Your race or ethnicity, max_length: 100, required: false}
  - {name: orientation, type: text, prompt: Your sexual orientation, max_length: 100, required: false}
  - {name: education, type: text, prompt: The last school or degree that you finished, max_length: 100, required: false}
  - {name: income, type: choice, prompt: Your income beside others where you live, options: [lower, similar, higher], required: false}
  - {name: health, type: text, prompt: Any disability or condition that you want to mention, max_length: 300, required: false}
  - {name: attentive, type: choice, prompt: "To show that you are reading, choose the fruit.", options: [Chair, Pear, Cloud]}
  - {name: reason, type: text, prompt: "What in your own life or outlook makes you feel that way?", min_length: 250, max_length: 2000}
  - {name: familiar, type: choice, prompt: "Has anything like this happened to you?", options: [yes, no]}
  - {name: heard_of, type: choice, prompt: "Do you know anything like it from the news or from fiction?", options: [yes, no]}

# `analogy` gives a model the page called demographics, the Big Five, the values, and the reactions with their reasons.
pages:
  - {name: permissions, title: Two choices, text: You can take part whatever you answer., ask: [model_consent, target_consent]}
  - {name: demographics, title: About you, ask: [age, gender, ethnicity, orientation, education, income, health]}
  - {name: personality, title: How you see yourself, ask: [bfi, attentive]}
  - {name: values, title: What matters to you, ask: [vlq]}
  - {name: tendency, title: You and other people, ask: [empathic_tendency]}
  - {name: reaction, title: Your reaction, items: vignettes, ask: [affect, reason, awareness, familiar, heard_of]}

tests:
  - {test: spearman, score: negativity, compare: [ees]}
