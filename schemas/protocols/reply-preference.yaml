# Two replies to one post. Draw the pairs with `empdata sample-sets --within post`.

name: reply-preference
title: Which reply is more supportive?
item:
  fields:
    - {name: post, label: The post}
    - {name: reply, label: Reply, type: markdown}
  compare: 2
instructions: |
  Read the post, and then both replies. Imagine that you had written the post, and choose the reply that would leave you feeling better supported.

  A longer or more polished reply is not better for that alone. The order of the two means nothing.
questions:
  - name: supportive
    type: preference
    prompt: Which reply would make the writer feel more supported?
    tie: true
