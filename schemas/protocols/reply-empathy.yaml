# The three mechanisms of empathy in text-based support, after Sharma, Miner, Atkins and Althoff (2020).
# The wording is our own, and the example is invented.

name: reply-empathy
title: How does this reply show empathy?
item:
  fields:
    - {name: post, label: The post}
    - {name: reply, label: The reply}
instructions: |
  Someone has written about a difficulty, and someone else has replied. Judge the reply alone, and only by what it says. Advice and facts may help, but they are not what we ask about.

  There are three things to look for: feeling for the writer, showing that they were understood, and asking to hear more. For each one that you find, mark the words of the reply that show it.
examples:
  - title: understanding, and no question
    texts:
      - My closest friend moved abroad last month, and the weekends have been very quiet since.
      - It sounds lonely, to lose the person you spent your free days with. Maybe join a club.
    answers: {emotional_reactions: 0, interpretations: 2, interpretations_evidence: [It sounds lonely], explorations: 0}
    why: The reply names a feeling that the writer only hinted at. It shows no feeling of its own, and asks nothing.
questions:
  - name: emotional_reactions
    type: likert
    prompt: Does the reply show warmth or concern for the writer?
    options: {0: "No", 1: Only hints at it, 2: Says so outright}
  - name: emotional_reactions_evidence
    type: span
    field: reply
    prompt: Mark the words that show warmth or concern.
    required: false
  - name: interpretations
    type: likert
    prompt: Does the reply show that it understands what the writer is going through?
    options: {0: "No", 1: In general terms, 2: Says what it understands}
  - name: interpretations_evidence
    type: span
    field: reply
    prompt: Mark the words that show understanding.
    required: false
  - name: explorations
    type: likert
    prompt: Does the reply try to learn more about the writer's feelings or situation?
    options: {0: "No", 1: With a general question, 2: Asks about something specific}
  - name: explorations_evidence
    type: span
    field: reply
    prompt: Mark the words that ask for more.
    required: false
