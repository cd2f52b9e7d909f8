# The settings of this study, each at its default. A command's flags override them.
# Keys and tokens don't belong here: they come from the environment.

name: study
protocol: empathic-similarity  # what raters are asked: protocols/NAME.yaml, or the path of a file
seed: 0                        # the same inputs and seed give the same splits and pairs

reddit:                        # for `empdata scrape reddit`
  api: https://arctic-shift.photon-reddit.com
  requests_per_minute: 60

filter:                        # below the first two, null turns a rule off
  min_sentences: 5
  max_words: 500
  language: en                 # the next four know only English
  first_person: 1              # the fewest of I, me, we and so on in 100 words
  profanity: 2                 # the most coarse words
  sexual: 1                    # the most explicit words
  platform: 0                  # the most references such as "EDIT:" or "upvote"
  toxicity: null               # severe toxicity must be below this; the paper used 0.005
  near_duplicate: 0.7          # the share of its wording that makes a text a repost

toxicity:                      # where scores come from
  column: toxicity_score       # scores that came with the texts; they go first
  model: original              # Detoxify's name for it; needs the extra `toxicity`
  checkpoint: null             # a local Detoxify checkpoint, in place of the download

personal:                      # e-mail addresses, phone numbers, URLs and handles
  action: mask                 # mask, flag (for `curate`) or off
  names_model: null            # finds names too, such as dslim/bert-base-NER; needs the extra `names`

split:
  ratios: [75, 5, 20]          # train, dev, test
  stratify: null               # source, theme or another field: each group is split in these ratios

embedding:
  model: all-MiniLM-L6-v2      # a Hugging Face repository or a local folder, with ONNX or safetensors weights
  file: onnx/model.onnx
  max_tokens: null             # longer texts are embedded in chunks; null takes the model's limit
  pooling: null                # mean or cls; null takes the model's
  int8: false                  # true or per-token: faster, with slightly other vectors; needs the extra `int8`

compute:                       # for embeddings, toxicity and names
  engine: local                # or ray, which needs the extra `ray`
  ray_address: null            # of a running cluster; null takes RAY_ADDRESS
  shards: .                    # a folder that all of its machines see under the same path

llm:                           # for `summarize` and `annotate`; the key comes from OPENAI_API_KEY
  model: null
  base_url: null               # null takes OPENAI_BASE_URL, then OpenAI's own
  temperature: null            # null sends none, which reasoning models require
  max_tokens: 2000             # of one reply
  input_price: null            # for a million tokens; --dry-run and --max-cost need both
  output_price: null
  requests_per_minute: null
  concurrency: 8
  attempts: 3                  # for a reply that is refused, cut off or invalid
  timeout: 120                 # seconds

sampling:
  pairs: 2000                  # the total, over all splits
  bins: 20                     # quantiles of similarity, within each split
  weights: paper               # paper leans to similar pairs; uniform fills the bins equally
  max_uses: 10                 # pairs that one text may be in
  stratify: null               # source, theme or another field: pairs are drawn within each group

ratings:
  per_item: 2                  # different raters for each item
  kinds: [human]               # whose ratings count: human, model, simulated

label_studio:
  url: null                    # your own server, with its token in LABEL_STUDIO_API_KEY
  port: 8080                   # for `empdata studio up`; the next free one if it is taken

door:                          # for `empdata serve`
  url: null                    # its public HTTPS address, for the links; null is this machine
  port: 8000
  consent: null                # your consent text; null shows a short general notice
  contact: null                # whom raters may write to, such as an email address
  max_share: 1                 # of all items, the most that one rater may rate
  hold_minutes: 30             # an unanswered item then goes back to the pool
  gold_rate: 0.1               # the share of a rater's items that are gold or attention items
  min_accuracy: 0.7            # on those, and to pass the qualification round
  pause_after: 3               # a rater below min_accuracy is paused at this many failures
  requests_per_minute: 600     # for each rater

prolific:                      # the token comes from PROLIFIC_API_TOKEN
  api: https://api.prolific.com
  project: null                # a project's id; null is your default one
  items: 20                    # for each participant
  minutes: null                # how long those take
  reward: null                 # for each participant, in your account's currency, such as 4.50
  places: null                 # null is as many as the unrated items need
  content: null                # the content warning: sensitive, explicit or none; null is sensitive
  warning: null                # what may upset people; null is a survey's own warning, or a general one
  follows: {}                  # a survey that is only for those who finished another, as in {part-two: part-one}

mturk:                         # only for the API; the keys come from AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY
  endpoint: null
  reward: null                 # dollars for each rating

aggregate:
  method: null                 # null is mean for numbers and majority for choices; auto allows for the raters

release:                       # the card marks each of the first nine until you fill it in
  license: null                # an identifier such as cc-by-4.0
  authors: []
  year: null
  url: null                    # where the dataset will be found
  description: null            # what it is for
  recruitment: null            # who the raters were, and how you found them
  pay: null
  ethics: null                 # review and consent
  limitations: null
  # Sources or licences whose texts may not be shared. A public release has only their ids and permalinks.
  withhold: [reddit, "r/*", "*no-redistribution*", proprietary, all rights reserved]
  shard_rows: 100000           # the most rows in one Parquet file
