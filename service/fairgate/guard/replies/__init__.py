"""Reading the answer in a reply, comparing the rest with the anchor's, and putting masked words back.

Start at `tool_calls.read_with_tool_calls`, which hands each part of a reply to `reading.read`.

| step | files |
|---|---|
| find a list's entries | `listing`, with `json_lists` and `json_text`, or `layouts` and `parsing`, or `prose` |
| find their items | `matching`, with `grounding`, `name_index` and `id_numbers` |
| order and select them | `judgements`, by the `remarks` beside them and what their `labels` mean |
| fill a short list | `filling` |
| read a number instead | `numbers`, with `amounts` |
| compare the rest | `extras` |
| put masked words back | `unmasking`, with `placeholders` and `originals` |
"""
